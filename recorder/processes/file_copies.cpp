#include "recorder/processes/file_copies.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/base/ranges.h"
#include "common/base/text.h"
#include "recorder/processes/mapped_file.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostCopiedForStep = std::size_t{16} << 20;
constexpr std::size_t kMostCopiedOnNode = std::size_t{64} << 20;

bool is_the_nodes_own(const mntent& mount) {
  constexpr std::string_view kLocal[] = {"ext4", "xfs", "btrfs", "tmpfs", "overlay"};
  const std::string_view point = mount.mnt_dir;
  return (point == "/" || point == "/tmp") && has(kLocal, mount.mnt_type);
}

}  // namespace

FileCopier::FileCopier() {
  const Owned<FILE, endmntent> table(setmntent("/proc/self/mounts", "re"));
  while (const mntent* mount = table ? getmntent(table.get()) : nullptr) {
    const std::string point = mount->mnt_dir;
    mounts_[point == "/" ? point : point + '/'] = is_the_nodes_own(*mount);
  }
}

// It goes by the text of the path, since even a look-up makes a mount busy for a moment.
bool FileCopier::is_on_own_mount(const MappedFile& file) const {
  const std::string path = file.path + '/';  // A single file can be a mount too.
  const auto nearest = std::find_if(mounts_.rbegin(), mounts_.rend(), [&](const auto& mount) {
    return starts_with(path, mount.first);
  });
  return nearest != mounts_.rend() && nearest->second;
}

UniqueFd FileCopier::copy(const MappedFile& file, uid_t owner, Duration alive_at,
                          std::size_t room) const {
  // Root owns the system's libraries too, and its jobs would spend the whole budget on them.
  if (starts_with(file.path, "/usr/") || !is_on_own_mount(file)) return {};
  const UniqueFd root(open("/", O_PATH | O_CLOEXEC));
  const UniqueFd found = find_without_links(root.get(), file.path);
  struct stat status {};
  if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != owner ||
      static_cast<std::size_t>(status.st_size) > room) {
    return {};
  }
  const UniqueFd source(open(format("/proc/self/fd/{}", found.get()).c_str(),
                             O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC));
  UniqueFd copy(memfd_create(std::string(base_name(file.path).substr(0, 64)).c_str(), MFD_CLOEXEC));
  const auto size = static_cast<std::size_t>(status.st_size);
  // The file is checked after the copy, which also catches a change during it.
  const bool is_true = sendfile(copy.get(), source.get(), nullptr, size) == status.st_size &&
                       is_the_mapped_file(source.get(), file, file.first_mapped_at, alive_at);
  return is_true ? std::move(copy) : UniqueFd();
}

std::size_t CopyBudget::room_for(const WatchedStep* step) const {
  const auto own = spent_.find(step);
  if (own == spent_.end()) return 0;
  std::size_t total = 0;
  for (const auto& [other, bytes] : spent_) total += bytes;
  return std::min(kMostCopiedForStep - own->second, kMostCopiedOnNode - total);
}

bool CopyBudget::spend(const WatchedStep* step, int copy) {
  struct stat status {};
  if (fstat(copy, &status) != 0) return false;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0 || size > room_for(step)) return false;
  spent_[step] += size;
  return true;
}

}  // namespace stepmortem
