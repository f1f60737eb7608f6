// Which cluster this node belongs to.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// ClusterName of stepmortem.conf, or else Slurm's. It is read from slurm.conf where that can be
// found, so that neither thousands of nodes nor a dead controller stand in the way. That file may
// be on a file server, so call it in a child.
Result<std::string> find_cluster_name(const Config& config);

}  // namespace stepmortem
