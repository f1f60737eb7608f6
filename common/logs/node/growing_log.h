// Follows a log file that is appended to, and rotated now and then.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// A position is always the start of a line. The default is the start of a log that does not exist
// yet.
struct FilePosition {
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;
  // This is a checksum of the bytes before the offset. The inode and offset are not enough, because
  // inodes are reused, and a truncated file grows again.
  std::uint32_t fingerprint = 0;
};

struct GrowingLog {
  std::string directory;
  std::string name;            // This names the current file, or a link to it.
  std::string rotated_prefix;  // The names of earlier files start with this.
};

// Returns the start of the line that is `distance` bytes before the end. For 0, that is just after
// the last whole line.
Result<FilePosition> position_before_end(const GrowingLog& log, std::uint64_t distance);

// Passes on the whole lines after `from`, and returns where the next call should start.
Result<FilePosition> read_growing_log(const GrowingLog& log, const FilePosition& from,
                                      Deadline deadline,
                                      const std::function<void(std::string_view)>& take,
                                      std::vector<std::string>& notices);

struct LogTail {
  std::string text;
  bool is_cut = false;  // More than the limit lay after the offset.
};
// Reads at most the last `limit` bytes of a regular file, from the start of a line. Nothing before
// `offset` is read, unless the file has become shorter than that.
Result<LogTail> read_log_tail(const std::string& path, std::uint64_t offset, std::size_t limit);

}  // namespace stepmortem
