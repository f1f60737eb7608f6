#pragma once

#include "cli/summary/node_step.h"

namespace stepmortem {

// Slurm's ids come round again, and tell a plugin nothing else that names a job. Returns the parts
// of each job that has had this id, in order of their start.
std::vector<std::vector<NodeStep>> tell_jobs_apart(std::vector<NodeStep> parts);

}  // namespace stepmortem
