// Gets the part of a snapshot that comes from beyond the node: from the subnet administrator and
// the switches.
#pragma once

#include "common/fabric/probe.h"

namespace stepmortem {

bool takes_datagrams(const Config& config, const Port& port);

// Adds their answers to a snapshot of the node.
void probe_subnet(const Config& config, const ExtraQueries& queries,
                  const std::string& lock_directory, Snapshot& snapshot);

}  // namespace stepmortem
