// Reads /dev/kmsg, and tells the kernel's own records from those that a program wrote.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/result.h"

namespace stepmortem {

struct KernelRecord {
  std::uint64_t sequence = 0;
  Duration uptime{};
  // It is false if a program wrote the record. It is also false if the record continues another
  // message, because it may then start with a user's text.
  bool is_kernels_own = false;
  bool is_from_program = false;
  std::string_view text;  // The kernel escapes control characters, so this is always one line.
};

struct KernelLogPass {
  std::uint64_t next_sequence = 0;  // This follows the last record seen. It is 0 if there was none.
  std::uint64_t lost_records = 0;   // These were overwritten before they were read.
  std::uint64_t malformed_lines = 0;
  bool reached_end = false;
};

// Passes on the records of /dev/kmsg, or of a regular file in its format, from `first_sequence` on.
// The device cannot seek to a record, so those before are read and dropped.
Result<KernelLogPass> read_kernel_log(const std::string& path, std::uint64_t first_sequence,
                                      Deadline deadline,
                                      const std::function<void(const KernelRecord&)>& take);

// These are the two halves of read_kernel_log(). A device that is kept open goes on where the last
// pass ended.
Result<UniqueFd> open_kernel_log(const std::string& path);
Result<KernelLogPass> continue_kernel_log(int fd, std::uint64_t first_sequence, Deadline deadline,
                                          const std::function<void(const KernelRecord&)>& take);

}  // namespace stepmortem
