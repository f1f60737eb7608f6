#include "common/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <deque>

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kAttributeLimit = 4096;  // sysfs gives at most a page.

}  // namespace

UniqueFd& UniqueFd::operator=(UniqueFd&& other) noexcept {
  reset(other.release());
  return *this;
}

void UniqueFd::reset(int fd) {
  const int saved_errno = errno;
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
  errno = saved_errno;
}

Error errno_error(std::string_view action, std::string_view object) {
  const int code = errno;
  std::array<char, 128> buffer{};
  const char* cause = strerror_r(code, buffer.data(), buffer.size());
  return {format("cannot {} {}: {}", action, object, cause), code};
}

Result<UniqueFd> open_regular_file(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return errno_error("read", path);
  if (!S_ISREG(status.st_mode)) return Error{format("cannot read {}: not a regular file", path)};
  return fd;
}

Result<std::string> read_all(int fd, std::size_t limit, std::string_view name) {
  std::string content;
  char buffer[8192];
  for (;;) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
    if (got < 0) return errno_error("read", name);
    if (got == 0) return content;
    content.append(buffer, static_cast<std::size_t>(got));
    if (content.size() > limit) {
      return Error{format("cannot read {}: larger than {} bytes", name, limit), EFBIG};
    }
  }
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto fd = open_regular_file(path);
  if (!fd) return fd.error();
  return read_all(fd->get(), limit, path);
}

Result<std::string> read_at(int fd, std::uint64_t offset, std::size_t length,
                            std::string_view name) {
  std::string bytes(length, '\0');
  for (std::size_t filled = 0; filled < bytes.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(fd, &bytes[filled], length - filled, static_cast<off_t>(offset + filled)));
    if (got < 0) return errno_error("read", name);
    if (got == 0) bytes.resize(filled);
    filled += static_cast<std::size_t>(got);
  }
  return bytes;
}

std::optional<std::string> read_attribute(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!fd) return std::nullopt;
  char buffer[kAttributeLimit];
  const ssize_t got = TEMP_FAILURE_RETRY(read(fd.get(), buffer, sizeof buffer));
  if (got < 0) return std::nullopt;
  return std::string(trim({buffer, static_cast<std::size_t>(got)}));
}

Result<std::vector<std::string>> list_directory(const std::string& path) {
  const Owned<DIR, closedir> directory(opendir(path.c_str()));
  if (!directory) return errno_error("list", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> list_files_below(const std::string& root) {
  constexpr std::size_t kMostEntries = 200000;
  std::vector<std::string> files;
  std::size_t entries = 0;
  for (std::deque<std::string> left{root}; !left.empty() && entries < kMostEntries;
       left.pop_front()) {
    for (const auto& name : list_directory(left.front()).value_or({})) {
      std::string path = format("{}/{}", left.front(), name);
      struct stat status {};
      if (lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
        left.push_back(std::move(path));
      } else {
        files.push_back(std::move(path));
      }
      ++entries;
    }
  }
  return files;
}

std::vector<std::string> files_matching(const std::string& pattern, int flags) {
  glob_t matches{};
  const Owned<glob_t, globfree> owner(&matches);
  glob(pattern.c_str(), flags, nullptr, &matches);
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

std::optional<std::string> read_link(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length = readlink(path.c_str(), target, sizeof target);
  if (length < 0) return std::nullopt;
  return std::string(target, static_cast<std::size_t>(length));
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

Result<void> replace_file(const std::string& path, std::string_view content, mode_t mode) {
  std::string temporary = path + ".XXXXXX";
  const UniqueFd fd(mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) return errno_error("write", path);
  if (fchmod(fd.get(), mode) == 0 && write_all(fd.get(), content) &&
      rename(temporary.c_str(), path.c_str()) == 0) {
    return {};
  }
  const Error error = errno_error("write", path);
  unlink(temporary.c_str());
  return error;
}

}  // namespace stepmortem
