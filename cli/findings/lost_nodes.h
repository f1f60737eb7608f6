// Finds the nodes that a job lost, because they died or their Prolog failed.
#pragma once

#include "cli/findings/run.h"

namespace stepmortem {

// `nodes` are the job's nodes. `without_end` are those of them whose record is missing or has no
// end.
std::optional<JobFinding> judge_lost_nodes(const Run& run, const std::set<std::string>& nodes,
                                           const std::set<std::string>& without_end);

}  // namespace stepmortem
