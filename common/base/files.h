// Files and descriptors. Every read has a size limit, and every error names its file.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace stepmortem {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept;
  ~UniqueFd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// Owned does for a C library's objects what UniqueFd does for descriptors, as in Owned<DIR,
// closedir>.
template <auto kFree>
struct Freeing {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freeing<kFree>>;

// Returns "cannot ACTION OBJECT: " followed by the text of errno.
Error errno_error(std::string_view action, std::string_view object);

// Opens a file for reading. It refuses FIFOs and devices, without blocking on them.
Result<UniqueFd> open_regular_file(const std::string& path);
// Reads to the end, and fails if there are more than `limit` bytes.
Result<std::string> read_all(int fd, std::size_t limit, std::string_view name);
Result<std::string> read_file(const std::string& path, std::size_t limit);
// The result is shorter than `length` only if the file ends first.
Result<std::string> read_at(int fd, std::uint64_t offset, std::size_t length,
                            std::string_view name);

// Reads one trimmed value from /sys or /proc, or nothing on an error. It blocks for as long as the
// driver does.
std::optional<std::string> read_attribute(const std::string& path);

// Returns the sorted names, without "." and "..".
Result<std::vector<std::string>> list_directory(const std::string& path);
// Returns the paths of everything but directories, breadth first. It follows no link, and stops
// early in a huge tree.
std::vector<std::string> list_files_below(const std::string& root);

// Returns the sorted paths that a shell would find. `flags` are those of glob().
std::vector<std::string> files_matching(const std::string& pattern, int flags = 0);

bool path_exists(const std::string& path);
std::optional<std::string> read_link(const std::string& path);

// Sets errno on failure, and is async-signal-safe.
bool write_all(int fd, std::string_view bytes);
// Readers see either the old content or the new, and never a part.
Result<void> replace_file(const std::string& path, std::string_view content, mode_t mode);

}  // namespace stepmortem
