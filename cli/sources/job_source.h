// Finds one job's events, for `show`, `export` and `bundle`.
#pragma once

#include "cli/record/job_name.h"
#include "cli/remote/collect.h"
#include "cli/summary/summary.h"
#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// The id of a job of which this node's spool has events.
Result<std::uint32_t> find_in_spool(const Config& config, const JobName& name);
Result<Events> read_from_spool(const Config& config, std::uint32_t job);

struct JobChoice {
  std::string job;     // A job's name, a bundle's path, or "-" for standard input.
  std::string before;  // A time, to choose an earlier job of the same id.
  std::optional<CollectOptions> collect;
  // Then only this user's job is found, and it is told as its owner may see it. The error's code is
  // ETIMEDOUT if the archive hangs, and EIO if the records cannot be read.
  std::optional<std::int64_t> owner;
  bool needs_whole_archive = false;  // Otherwise what cannot be read of it gets a note.
};

// From the archive and the spool, or from the given input. `on_line` sees each line as well, also
// that with Slurm's answer. The error's code is ENOENT if there is no record of the job, and ESRCH
// if there is one of an earlier array with its id.
Result<Summary> load_summary(const Config& config, const JobChoice& choice,
                             const std::function<void(std::string_view)>& on_line = {});

}  // namespace stepmortem
