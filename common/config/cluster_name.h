// Finds out which cluster this node belongs to.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Returns the ClusterName of stepmortem.conf, or else Slurm's. Slurm's is read from slurm.conf
// where possible, so that thousands of nodes do not ask the controller, which may also be down.
// That file may be on a file server, so call this in a child.
Result<std::string> find_cluster_name(const Config& config);

}  // namespace stepmortem
