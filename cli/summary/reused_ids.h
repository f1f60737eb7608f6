// Tells apart the jobs that have had the same id. Slurm reuses ids, and gives a plugin nothing else
// that identifies a job.
#pragma once

#include "cli/record/node_step.h"

namespace stepmortem {

// No job is expected to pause for longer than this between two steps.
constexpr Duration kLongestPause = std::chrono::hours(14 * 24);

// Returns the NodeSteps of each job that has had this id, in order of their start.
std::vector<std::vector<NodeStep>> split_by_job(std::vector<NodeStep> node_steps);

}  // namespace stepmortem
