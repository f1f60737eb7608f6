// Makes findings of what was read of a leaf switch. The health check and a job's summary both use
// it.
#pragma once

#include "common/fabric/snapshot.h"
#include "common/findings/finding.h"

namespace stepmortem {

Finding bad_cable_finding(const BadCable& cable);

// Returns a finding if the leaf has said that all its uplinks are down.
std::optional<Finding> judge_leaf(const Leaf& leaf);

}  // namespace stepmortem
