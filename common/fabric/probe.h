// Takes a snapshot of the node's fabric, for the health check, the recorder and the doctor.
#pragma once

#include <chrono>

#include "common/base/result.h"
#include "common/config/config.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

struct LeafSurvey {
  // These are the nodes of each step for which the uplinks are read. Without any step, it is the
  // health check's turn.
  std::vector<std::set<std::string>> nodes_of_steps;
};

// These queries cost too much to be part of every snapshot.
struct ExtraQueries {
  // These two, `uplinks` and `proof_of_link` leave the node, and are sent only if SubnetQueries
  // allows it.
  bool administrator = false;
  bool switches = false;
  bool ethtool = false;
  // Those wait this long after the local probes, so that many nodes do not ask in one instant.
  Duration subnet_delay{};
  bool traffic = false;  // The count of data sent shows which ports a step has used.
  // This adds what only the health check judges: the PCI bus, P_Keys, and IPoIB's MTU and drops.
  bool hardware = false;
  // This reads uplinks of each port's switch.
  std::optional<LeafSurvey> uplinks;
  // Each port asks the subnet administrator something, even if it has no IPoIB interface.
  bool proof_of_link = false;
};

constexpr std::chrono::seconds kSubnetProbeTimeout{4};

// Probes every adapter and interface. Whatever hangs, it returns within little more than
// ProbeTimeout, the delay and kSubnetProbeTimeout together.
Snapshot take_snapshot(const Config& config, const ExtraQueries& queries);

// Leaves the snapshot in RunDir, where the plugin finds it.
Result<void> publish_snapshot(const Config& config, Snapshot snapshot);
// Returns an empty snapshot if none has been published.
Snapshot read_published_snapshot(const Config& config);

}  // namespace stepmortem
