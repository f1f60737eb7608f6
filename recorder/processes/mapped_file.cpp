#include "recorder/processes/mapped_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/base/process.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// Mappings show other numbers than stat on some file systems, such as btrfs. So we map it too.
bool maps_as(int fd, const MappedFile& file) {
  void* page = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, fd, 0);
  if (page == MAP_FAILED) return false;
  const auto maps = read_file("/proc/self/maps", std::size_t{4} << 20).value_or("");
  munmap(page, 1);
  for (const auto line : split(maps, '\n')) {
    const MapsLine map = parse_maps_line(line);
    if (map.start == reinterpret_cast<std::uintptr_t>(page))
      return map.device == file.device && map.inode == file.inode;
  }
  return false;
}

bool is_same_inode(int fd, const struct stat& status, const MappedFile& file) {
  if (status.st_dev == file.device && status.st_ino == file.inode) return true;
  // Under overlayfs, perf may report the layer's inode, whose number is in the lower bits.
  struct statfs system {};
  if (fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
      static_cast<std::uint32_t>(status.st_ino) == static_cast<std::uint32_t>(file.inode)) {
    return true;
  }
  return maps_as(fd, file);
}

// How much later than its stamp a change may have been. Lustre keeps only seconds.
Duration precision_of(const timespec& stamp) {
  timespec tick{};
  clock_getres(CLOCK_REALTIME_COARSE, &tick);
  return to_duration(tick) + std::chrono::seconds(stamp.tv_nsec == 0 ? 1 : 0);
}

}  // namespace

UniqueFd find_without_links(int root, std::string_view path) {
  UniqueFd found(fcntl(root, F_DUPFD_CLOEXEC, 0));
  for (const auto name : split(path, '/')) {
    if (!name.empty())
      found.reset(openat(found.get(), std::string(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  return found;
}

bool is_the_mapped_file(int fd, const MappedFile& file, Duration mapped_at, Duration alive_at) {
  struct stat status {};
  if (fstat(fd, &status) != 0 || !is_same_inode(fd, status, file)) return false;
  // Overwriting keeps the inode, a new file often takes the number of a removed one, and "cp -p"
  // sets the time of modification back. No user can set the time of change.
  const Duration changed = to_duration(status.st_ctim);
  // A coarse stamp can hide a change just after the mapping. But a running program cannot be
  // overwritten, so it is enough that the change came before the process's end.
  return changed <= mapped_at && changed + precision_of(status.st_ctim) <= alive_at;
}

LastWrite last_write_to(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return {to_duration(status.st_mtim), status.st_size};
}

}  // namespace stepmortem
