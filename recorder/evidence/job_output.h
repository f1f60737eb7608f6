// Looks for errors in a failed step's own output.
#pragma once

#include <sys/types.h>

#include "common/logs/node/node_logs.h"

namespace stepmortem {

struct JobOutput {
  std::string path;
  uid_t uid = 0;
  gid_t gid = 0;
  std::uint64_t offset = 0;  // The file's size when the step began, if known.
  bool step_failed = false;
};

// Of the user's text, the findings have only what a rule for programs captures and, if the step
// failed, the last line that calls itself an error.
//
// Two fields place each finding's last message: "lines_after" it, and "exits_after", the tasks that
// srun reported as failed after it. They tell one step's errors from another's.
std::vector<Finding> find_errors(const Catalogue& catalogue, std::string_view text,
                                 bool step_failed);

struct OutputReading {
  LogReading reading;
  bool others_may_write = false;  // Other users, to that file.

  template <typename Key>
  void keys(Key& key) {
    reading.keys(key);
    key("others_may_write", others_may_write);
  }
};

// Call it in a Child, which takes the user's rights for files and reads the last 256 KiB of the
// output.
Result<OutputReading> read_job_output(const Config& config, const JobOutput& output);

// That answer comes from a process that has parsed the user's text. This lets no kind through that
// can drain.
LogReading distrust(LogReading answer);

}  // namespace stepmortem
