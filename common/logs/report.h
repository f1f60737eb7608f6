// Puts what was found into words, which is the last stage of reading a log.
#pragma once

#include <vector>

#include "common/findings/finding.h"
#include "common/logs/tally.h"

namespace stepmortem {

// Returns one finding for each group. The likeliest cause comes first, and the others keep the
// order of the log.
std::vector<Finding> to_findings(const std::vector<EventGroup>& groups);

// Returns the same findings in the order of the groups.
std::vector<Finding> to_findings_in_order(const std::vector<EventGroup>& groups);

}  // namespace stepmortem
