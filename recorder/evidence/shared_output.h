// Nothing in a file says which job wrote a line. Where several write to one, as the tasks of an
// array do without %a, each would get the errors of the others.
#pragma once

#include "common/config/config.h"
#include "common/events/recorder_events.h"
#include "recorder/evidence/job_output.h"

namespace stepmortem {

bool has_number_in_name(std::string_view path, std::int64_t number);

struct BatchOutput {
  std::uint32_t job = 0;
  JobOutput file;
  event::LogSource source = event::LogSource::kStderr;
  Duration started{};  // The batch step, by this node's clock.
  bool others_may_write = false;
  bool blames_the_site = false;  // One of its findings.
};

// The other jobs that had the same file while this one ran, on whichever node: "41,43", or "40_*"
// for an array's other tasks. Empty if there is none. Call it in a child, which asks Slurm and then
// takes the user's rights for files.
Result<std::string> find_jobs_sharing_output(const Config& config, const BatchOutput& output);

bool blames_the_site(const Finding& finding);

// Keeps of the findings only Slurm's notices that name the job.
void leave_out_what_may_be_anothers(event::Log& log, std::uint32_t job);

}  // namespace stepmortem
