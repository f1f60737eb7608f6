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
};

// Summarizes a job from the archive and the spool, or from the given input. `on_line` is called
// with each event's line, including Slurm's answer. The error's code is ENOENT if there is no
// record of the job, and ESRCH if the only record is of an earlier array with its id.
Result<Summary> load_summary(const Config& config, const JobChoice& choice,
                             const std::function<void(std::string_view)>& on_line = {});

}  // namespace stepmortem
