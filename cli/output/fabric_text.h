// The "Fabric" part of a summary.
#pragma once

#include <vector>

#include "cli/record/steps.h"

namespace stepmortem {

// Each node's ports during the job's last run, with like nodes on one line.
// The odd ones out come first.
std::vector<std::string> describe_fabric(const std::vector<Step>& steps);

}  // namespace stepmortem
