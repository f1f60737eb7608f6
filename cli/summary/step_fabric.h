#pragma once

#include <vector>

#include "cli/summary/steps.h"
#include "common/fabric/counters.h"
#include "common/findings/finding.h"

// What the snapshots around one step on one node show.
namespace stepmortem {

// The snapshot of the step's end, else of its start, else null.
const Snapshot* latest_snapshot(const NodeStep& part);

// Empty unless the recorder looked at this port at both ends of the step.
std::optional<CounterChanges> counter_changes(const NodeStep& part, const Port& port);

// Faults at the step's end. The field "during_step" is true for those not there at its start.
std::vector<Finding> judge_step_fabric(const NodeStep& part);

}  // namespace stepmortem
