// Slurm reuses job ids, and tells a plugin nothing else that names a job.
#pragma once

#include "cli/record/node_step.h"

namespace stepmortem {

// No job pauses for longer between two steps.
constexpr Duration kLongestPause = std::chrono::hours(14 * 24);

// Returns the parts of each job that has had this id, in order of their start.
std::vector<std::vector<NodeStep>> split_by_job(std::vector<NodeStep> node_steps);

}  // namespace stepmortem
