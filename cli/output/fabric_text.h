// The "Fabric" part of a summary.
#pragma once

#include <vector>

#include "cli/record/steps.h"

namespace stepmortem {

// Describes each node's ports during the job's last run. Nodes that look the same share a line, and
// the lines with the fewest nodes come first.
std::vector<std::string> describe_fabric(const std::vector<Step>& steps);

// Whether every node's ports were seen, and no link, counter or cable showed anything.
bool is_fabric_uneventful(const std::vector<Step>& steps);

}  // namespace stepmortem
