// Finds one job's events, for `show`, `export` and `bundle`.
#pragma once

#include "cli/record/job_name.h"
#include "cli/remote/collect.h"
#include "cli/summary/summary.h"
#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// Returns the job's plain id. The error's code is ENOENT if this node's spool has no events of it.
Result<std::uint32_t> find_in_spool(const Config& config, const JobName& name);
Result<Events> read_from_spool(const Config& config, std::uint32_t job);

struct JobChoice {
  std::string job;     // A job id as Slurm prints it, a file's path, or "-" for standard input.
  std::string before;  // A time, to choose an earlier job that had the same id.
  std::optional<CollectOptions> collect;
  // If this is set, only this user's job is found, and the summary has only what its owner may see.
  // The error's code is then ETIMEDOUT if the archive hangs, and EIO if the records cannot be read.
  std::optional<std::int64_t> owner;
  // If this is set, an archive that cannot be read in full is an error. Otherwise it gets a note.
  bool needs_whole_archive = false;
  // For a later component of a heterogeneous job, this counts as the output of its last step.
  RecordedList<event::Log> first_components_output;
};

// What is known of why a job has no record, for a caller that goes on without one.
struct MissingRecord {
  std::vector<std::string> notes;  // These say where it was looked for, and where else it may be.
  bool is_certain = false;         // All could be read, and none of it was removed.
  bool is_among_own_jobs = false;  // Only the caller's own jobs were searched.
  bool is_of_step = false;         // The job has a record, but the step that was named has none.
};

// Summarizes a job from the archive and the spool, or from the given input. `on_line` is called
// with each event's line, including Slurm's answer. The error's code is ENOENT if there is no
// record of the job or step, ESRCH if the only record is of an earlier array with its id, and
// EACCES if the caller may not read the spool.
Result<Summary> load_summary(const Config& config, const JobChoice& choice,
                             const std::function<void(std::string_view)>& on_line = {},
                             MissingRecord* missing = nullptr);

}  // namespace stepmortem
