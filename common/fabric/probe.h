// Takes a snapshot of the node's fabric, for the health check, the recorder and the doctor.
#pragma once

#include <chrono>

#include "common/base/result.h"
#include "common/config/config.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// These queries are too costly to make at every step's start and end.
struct ExtraQueries {
  // These two queries leave the node, and are sent only if SubnetQueries allows it.
  bool administrator = false;
  bool switches = false;
  bool ethtool = false;
  // Those two wait this long after the local probes, so that many nodes do not ask in one instant.
  Duration subnet_delay{};
  bool traffic = false;  // The count of data sent shows which ports a step has used.
};

constexpr std::chrono::seconds kSubnetProbeTimeout{4};

// Probes every adapter and interface. Whatever hangs, it returns within little more than
// ProbeTimeout, the delay and kSubnetProbeTimeout together.
Snapshot take_snapshot(const Config& config, ExtraQueries queries);

// Leaves the snapshot in RunDir, where the plugin finds it.
Result<void> publish_snapshot(const Config& config, const Snapshot& snapshot);
// Returns an empty snapshot if none has been published.
Snapshot read_published_snapshot(const Config& config);

}  // namespace stepmortem
