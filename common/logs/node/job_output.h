#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/child.h"
#include "common/config/config.h"
#include "common/logs/node/node_logs.h"

namespace stepmortem {

struct JobOutput {
  std::string path;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;  // The job's. If empty, the user's are looked up.
  std::uint64_t offset = 0;   // The file's size when the step began, if known.
};

// The findings in the last 256 KiB of a job's output, which is opened and parsed as its user in a
// Child. Of the user's text, only what a rule captures comes back. Only the rules for programs
// apply, and no kind that can drain is returned. Fills `findings` and `notices`.
Result<LogReading> read_job_output(const Config& config, const JobOutput& output,
                                   Deadline deadline);

// The same in two halves, for a caller that polls. The child ends itself at the deadline.
Result<Child> start_job_output_reader(const Config& config, const JobOutput& output,
                                      Deadline deadline);
Result<LogReading> parse_job_output_answer(std::string_view answer);

}  // namespace stepmortem
