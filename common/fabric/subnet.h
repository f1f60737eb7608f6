// Gets the part of a snapshot that comes from beyond the node: from the subnet administrator and
// the switches.
#pragma once

#include "common/fabric/probe.h"

namespace stepmortem {

bool takes_datagrams(const Config& config, const Port& port);

// Adds their answers to a snapshot of the node.
void probe_subnet(const Config& config, const ExtraQueries& queries,
                  const std::string& lock_directory, Snapshot& snapshot);

// Calls forget_bad_cables() once no probe reads that leaf, since a probe would write back what it
// knew when it began.
Result<std::vector<BadCable>> forget_uplinks(const std::string& port, const SwitchPort& leaf,
                                             const std::string& lock_directory);

}  // namespace stepmortem
