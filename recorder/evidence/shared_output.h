// Nothing in a file says which job wrote a line. Where several write to one, as the tasks of an
// array do without %a, each would get the errors of the others.
#pragma once

#include "common/config/config.h"
#include "common/events/recorder_events.h"
#include "common/logs/job_output.h"

namespace stepmortem {

bool has_number_in_name(std::string_view path, std::int64_t number);

struct BatchOutput {
  std::uint32_t job = 0;
  JobOutput file;
  event::LogSource source = event::LogSource::kStderr;
  Duration started{};  // The batch step's start, by this node's clock.
  bool others_may_write = false;
  bool blames_the_site = false;  // One of the file's findings does.
};

// What Slurm reports of the jobs that ran at the same time, on whichever node.
struct ConcurrentJobs {
  std::string own_path;
  std::multimap<long, std::string> paths;  // The output files of the others, by job.
  std::set<long> sharing;                  // These share the file, by their submit line.
  std::optional<long> sharing_array;       // All tasks of this array share it.
};
// Call it in a child. It runs squeue and sacct, and opens no file of the user's.
Result<ConcurrentJobs> list_concurrent_jobs(const Config& config, const BatchOutput& output);

// Returns those that had the same file: "41,43", or "40_*" for an array's other tasks, or an empty
// string. Call it in a child with the user's rights.
std::string find_jobs_sharing_output(ConcurrentJobs jobs);

bool blames_the_site(const Finding& finding);

// Removes all findings but Slurm's notices that name the job.
void leave_out_what_may_be_anothers(event::Log& log, std::uint32_t job);

}  // namespace stepmortem
