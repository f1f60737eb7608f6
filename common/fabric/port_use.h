// Finds which of a node's ports a step could use, and which carried traffic while it ran. The
// verdict needs that, because it must not blame a port that the job did not use.
#pragma once

#include "common/fabric/snapshot.h"

namespace stepmortem {

enum class Traffic { kUnknown, kIdle, kBusy };

// This describes a port that the node had when the step began.
struct PortUse {
  std::string device;
  int number = 0;  // It is 0 if none of the adapter's ports is read, as with "Port=... Ignore".
  std::string pci_address;
  std::vector<std::string> interfaces;
  bool was_active = false;
  bool is_active = false;  // The port was active at the step's end.
  bool is_ethernet = false;
  Traffic traffic = Traffic::kUnknown;
};

// `is_fresh` says that `before` was taken at the step's start. An adapter that did not answer is
// left out.
std::vector<PortUse> compare_port_use(const Snapshot& before, const Snapshot& after, bool is_fresh);

}  // namespace stepmortem
