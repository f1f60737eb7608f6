#include "recorder/evidence/file_systems.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

bool is_full(const std::string& mount_point) {
  struct statvfs space {};
  if (statvfs(mount_point.c_str(), &space) != 0 || (space.f_flag & ST_RDONLY) != 0) return false;
  return (space.f_blocks > 0 && space.f_bavail == 0) || (space.f_files > 0 && space.f_favail == 0);
}

// A server that is gone would hold the caller for ever.
bool is_local(std::string_view type) {
  return has(std::array{"tmpfs", "ext4", "ext3", "xfs", "btrfs", "zfs", "overlay"}, type);
}

// Looking at an automount point would mount it.
std::vector<std::string> list_mount_points(bool only_local) {
  std::vector<std::string> points;
  const Owned<FILE, endmntent> table(setmntent("/proc/self/mounts", "re"));
  while (const mntent* entry = table ? getmntent(table.get()) : nullptr) {
    const std::string_view type = entry->mnt_type;
    if ((only_local ? is_local(type) : type != "autofs") && !has(points, entry->mnt_dir))
      points.emplace_back(entry->mnt_dir);
  }
  return points;
}

// access() goes by the real uid, which is not the user's, and so does older glibc's faccessat(). A
// kernel without this call leaves the question open.
int why_no_write_access(const std::string& path) {
  constexpr long kFaccessat2 = 439;  // The number is the same on every processor.
  const bool is_refused = syscall(kFaccessat2, AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0;
  return is_refused && errno != ENOSYS && errno != EPERM ? errno : 0;
}

// Returns an errno value, or 0 if the user could open the file for writing.
int why_not_writable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return why_no_write_access(path);
  }
  const auto folder = folder_of(path) + "/.";
  if (stat(folder.c_str(), &status) != 0) return errno;
  if (const int error = why_no_write_access(folder)) return error;
  return is_full(folder) ? ENOSPC : 0;
}

// A mount point with nothing mounted on it is such a folder.
bool lies_in_an_empty_folder_of_roots(std::string path) {
  struct stat status {};
  while (path.size() > 1 && stat(path.c_str(), &status) != 0) path = folder_of(path);
  const auto names = list_directory(path);
  return status.st_uid == 0 && names && names->empty();
}

}  // namespace

std::string find_full_file_system(const std::string& path) {
  auto points = list_mount_points(!starts_with(path, "/"));
  if (starts_with(path, "/")) {
    erase_if(points, [&](const std::string& point) {
      return point != "/" && !starts_with(path + "/", point + "/");
    });
    sort_by(
        points, [](const std::string& point) { return point.size(); }, std::greater<>());
    points.resize(std::min<std::size_t>(points.size(), 1));
  }
  erase_if(points, [](const std::string& point) { return !is_full(point); });
  return points.size() == 1 ? points[0] : "";
}

event::StepOutput find_why_output_failed(std::string_view job) {
  const auto setting = [&](const char* name) {
    return std::string(value_after(job, format("{}=", name)));
  };
  event::StepOutput output{setting("StdErr"), setting("StdOut")};
  for (const auto& path : {output.stdout_path, output.stderr_path}) {
    // Only slurmstepd fills in some of the patterns, such as %N.
    const int error =
        starts_with(path, "/") && !contains(folder_of(path), "%") ? why_not_writable(path) : 0;
    if (error == 0) continue;
    errno = error;
    output.problem = errno_error("open the output file", path).message;
    // Where the working directory is gone too, the node may lack a mount.
    struct stat status {};
    output.is_users_mistake = has(std::array{ENOENT, EACCES, EISDIR, ENOTDIR}, error) &&
                              stat(setting("WorkDir").c_str(), &status) == 0 &&
                              !lies_in_an_empty_folder_of_roots(path);
    break;
  }
  if (output.stdout_path == output.stderr_path) output.stdout_path.clear();
  return output;
}

}  // namespace stepmortem
