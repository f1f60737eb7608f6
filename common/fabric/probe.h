#pragma once

#include <chrono>

#include "common/base/result.h"
#include "common/config/config.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Questions that leave the node. Each is asked only if SubnetQueries allows it.
struct SubnetQuestions {
  bool administrator = true;
  bool switches = true;
};

constexpr std::chrono::seconds kSubnetProbeTimeout{4};

// Looks at every adapter and IPoIB interface. Whatever hangs, it returns within little more than
// ProbeTimeout plus kSubnetProbeTimeout.
Snapshot take_snapshot(const Config& config, SubnetQuestions questions);

// Leaves the snapshot in RunDir, where the plugin finds it.
Result<void> publish_snapshot(const Config& config, const Snapshot& snapshot);

}  // namespace stepmortem
