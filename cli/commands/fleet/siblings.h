// Compares the like nodes of each partition. A node that came up with a card less, or at half the
// rate, has nothing of its own to compare with.
#pragma once

#include "cli/commands/fleet/fleet.h"

namespace stepmortem {

// These nodes differ from their siblings in the same ways.
struct OddNodes {
  std::set<std::string> nodes;
  std::vector<std::string> differences;  // An example is "GPUs 7, siblings 8".
};

// These nodes of a partition are alike, and too many to be a mistake.
struct NodeGroup {
  std::string partition;
  std::set<std::string> nodes;
  std::string description;
};

struct Siblings {
  std::vector<OddNodes> odd;
  std::vector<NodeGroup> groups;  // A partition with only one kind of node has none.
};

Siblings compare_siblings(const Fleet& fleet);

}  // namespace stepmortem
