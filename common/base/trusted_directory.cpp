#include "common/base/trusted_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr mode_t kParentMode = 0755;
constexpr mode_t kPrivateMode = S_ISGID | 0750;
constexpr int kMaxLinks = 16;

Result<void> make_directory(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) != 0) {
    if (errno == EEXIST) return {};
    return errno_error("create", path);
  }
  // mkdir obeys the umask, which we must not change inside slurmstepd.
  if (chmod(path.c_str(), mode) != 0) return errno_error("set the mode of", path);
  return {};
}

Result<void> check_entry(const std::string& path, const struct stat& status, bool last) {
  const auto refuse = [&](std::string_view cause) {
    return Error{format("refusing to use {}: {}", path, cause)};
  };
  if (status.st_uid != 0 && status.st_uid != geteuid()) {
    return refuse(format("it belongs to uid {}; run chown {} on it", status.st_uid,
                         geteuid() == 0 ? "root" : std::to_string(geteuid())));
  }
  if (S_ISLNK(status.st_mode)) {
    if (last) return refuse("it is a symbolic link; configure the real directory");
    return {};
  }
  if (!S_ISDIR(status.st_mode)) return refuse("it is not a directory");
  const bool sticky_parent = !last && (status.st_mode & S_ISVTX) != 0;
  if ((status.st_mode & S_IWOTH) != 0 && !sticky_parent) {
    return refuse("it is world-writable; run chmod o-w on it");
  }
  if ((status.st_mode & S_IWGRP) != 0 && last && status.st_gid != getegid()) {
    return refuse("it is group-writable; run chmod g-w on it");
  }
  return {};
}

Result<void> walk(const std::string& path, bool is_target, int links_left, bool creates) {
  const auto names = split(path, '/');
  std::string current;
  for (const auto& name : names) {
    if (name.empty()) continue;
    const std::string parent = current;
    const bool last = is_target && &name == &names.back();
    current += format("/{}", name);

    struct stat status {};
    if (lstat(current.c_str(), &status) != 0) {
      if (errno != ENOENT) return errno_error("use", current);
      if (!creates) return {};
      if (auto made = make_directory(current, last ? kPrivateMode : kParentMode); !made)
        return made;
      if (lstat(current.c_str(), &status) != 0) return errno_error("use", current);
    }
    if (auto safe = check_entry(current, status, last); !safe) return safe;
    if (!S_ISLNK(status.st_mode)) continue;

    // A parent such as /var/run may be a link, if its target is safe too.
    const auto target = read_link(current);
    if (!target || links_left == 0) return Error{format("cannot follow the link {}", current)};
    const auto resolved = starts_with(*target, "/") ? *target : format("{}/{}", parent, *target);
    if (auto safe = walk(resolved, false, links_left - 1, creates); !safe) return safe;
  }
  return {};
}

}  // namespace

Result<void> make_trusted_directory(const std::string& path) {
  return walk(path, true, kMaxLinks, true);
}

Result<void> make_private_directory(const std::string& path) {
  return make_directory(path, kPrivateMode);
}

Result<void> check_trusted_directory(const std::string& path) {
  return walk(path, true, kMaxLinks, false);
}

}  // namespace stepmortem
