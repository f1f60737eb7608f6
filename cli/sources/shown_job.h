// Puts together all that `show` prints for one id: the records, and what Slurm and the job's output
// add to them or tell in their place.
#pragma once

#include <optional>

#include "cli/sources/array_tasks.h"
#include "cli/sources/job_source.h"

namespace stepmortem {

// At least one of the two is set. An array has the same id as its last task, so both may be.
struct ShownJob {
  std::optional<Summary> summary;
  std::optional<ArraySummary> array;
};

// With JobChoice::owner, a job without any record is an error whose code is ENOENT, or ESRCH if one
// may have been lost. The query server cannot read that user's files, so the user's own command
// goes on with the function below.
Result<ShownJob> find_job_to_show(const Config& config, const JobChoice& choice);

// `no_record` is the query server's error, which is returned if Slurm does not know the job either.
Result<ShownJob> find_job_without_record(const Config& config, const JobChoice& choice,
                                         const Error& no_record);

}  // namespace stepmortem
