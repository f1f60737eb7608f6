// Asks Slurm about the other jobs that have a part in a job's story.
#pragma once

#include <cstdint>
#include <optional>

#include "cli/slurm/job_inquiry.h"
#include "cli/summary/particulars.h"

namespace stepmortem {

// It asks only for a job that was preempted or has a dependency. With `owner`, nothing is said of
// another user's job.
Particulars find_particulars(const Config& config, const SlurmJob& job, SlurmSources sources,
                             std::optional<std::int64_t> owner);

}  // namespace stepmortem
