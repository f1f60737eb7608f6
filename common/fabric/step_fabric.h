// Compares the snapshots at a step's start and end, for the summary and the archive.
#pragma once

#include "common/fabric/counters.h"
#include "common/fabric/port_use.h"
#include "common/fabric/snapshot.h"
#include "common/findings/finding.h"

namespace stepmortem {

// This is what the snapshots around one step on one node show.
struct StepFabric {
  SnapshotTime latest_at = SnapshotTime::kBefore;
  Snapshot latest;  // Its counters have been removed.
  // The key is the port. This is filled only if the recorder took a snapshot at both ends of the
  // step, because against an older snapshot, errors from before the step would count as the step's.
  std::map<std::string, CounterChanges> changes;
  // The same for the switch's end of each port's cable, and only for the counters of link errors.
  std::map<std::string, CounterChanges> switch_changes;
  // RoCE's congestion counters are kept separately, because their rise is not an error.
  std::map<std::string, Counters> congestion;
  // These are the faults at the step's end. The field "during_step" is true for those that were not
  // there at its start.
  std::vector<Finding> findings;
  std::vector<PortUse> port_use;
};

using StepSnapshots = std::map<SnapshotTime, Snapshot>;

// `snapshots` must not be empty.
StepFabric compare_snapshots(StepSnapshots snapshots);

}  // namespace stepmortem
