// Finds the node that Slurm took from under a job: one that died, or whose Prolog failed.
#pragma once

#include "cli/findings/run.h"

namespace stepmortem {

// `nodes` are the job's, and `unheard` those of them whose record is missing or has no end.
std::optional<JobFinding> judge_lost_nodes(const Run& run, const std::set<std::string>& nodes,
                                           const std::set<std::string>& without_end);

}  // namespace stepmortem
