// Divides a leaf's uplinks among its nodes. Each node sees the others on the leaf's ports, and so
// works out its own share without talking to them.
#pragma once

#include <set>

#include "common/fabric/leaf_map.h"

namespace stepmortem {

// The sets hold the numbers of the leaf's ports. `own_port` is the one that this node is on.
struct Share {
  std::set<int> own;     // No other node is sure to read these uplinks.
  std::set<int> others;  // These are read in rotation, in case their own node is down.
};

// For the health check. It alternates between the node's own uplinks and the rotation, and
// neighbours begin on different turns, so that the leaf is asked evenly.
Share share_for_turn(const LeafMap& map, int own_port);

// For a step on `nodes`. Those of them that are on this leaf read all its uplinks between them.
std::set<int> share_for_step(const LeafMap& map, int own_port, const std::set<std::string>& nodes);

}  // namespace stepmortem
