#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/base/result.h"

namespace stepmortem {

struct LogTail {
  std::string text;
  bool is_cut = false;  // More than the limit lay after the offset.
};

// At most the last `limit` bytes of a regular file, from the start of a line. Nothing before
// `offset` is read, unless the file has become shorter than that.
Result<LogTail> read_log_tail(const std::string& path, std::uint64_t offset, std::size_t limit);

}  // namespace stepmortem
