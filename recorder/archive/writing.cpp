#include "recorder/archive/writing.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "common/events/archive_cluster.h"
#include "common/events/archive_layout.h"
#include "recorder/archive/mount.h"

namespace stepmortem {

Result<Config> find_part_to_write(const Config& config, const std::string& known_mount) {
  const auto mounted = work_in_archive(config, [&] {
    const auto mount = find_archive_mount(config, known_mount);
    return mount ? Result<void>() : mount.error();
  });
  return mounted ? in_own_part_of_archive(config, ArchiveUse::kWrite) : mounted.error();
}

// Thousands of nodes may make the same folders at once.
Result<void> make_parents(const Config& config, const std::string& path) {
  const auto parent = folder_of(path);
  if (parent.size() <= config.archive_dir.size() || path_exists(parent)) return {};
  if (auto made = make_parents(config, parent); !made) return made;
  return make_private_directory(parent);
}

Result<Duration> touch_file(const Config& config, const std::string& path) {
  if (auto made = make_parents(config, path); !made) return made.error();
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640));
  struct stat status {};
  if (!file || futimens(file.get(), nullptr) != 0 || fstat(file.get(), &status) != 0)
    return errno_error("create", path);
  return to_duration(status.st_mtim);
}

Result<void> write_whole(const std::string& path, std::string_view content) {
  // The name is fixed, so that a second try replaces what a kill left behind.
  const auto unfinished = format("{}{}", path, archived::kUnfinishedSuffix);
  UniqueFd file(
      open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0640));
  if (!file || !write_all(file.get(), content) || fsync(file.get()) != 0 ||
      rename(unfinished.c_str(), path.c_str()) != 0) {
    return errno_error("write", path);
  }
  return {};
}

}  // namespace stepmortem
