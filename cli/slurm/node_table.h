// The state of all nodes according to the controller, for the commands that contact nodes.
#pragma once

#include "common/events/job_query.h"

namespace stepmortem {

constexpr std::chrono::seconds kSlurmTimeout{15};

using NodesByName = std::map<std::string, SlurmNode>;
Result<NodesByName> read_node_table(const Config& config,
                                    Deadline deadline = Deadline::after(kSlurmTimeout));

// True if power saving has the node off or is starting it, or if its state is FUTURE.
bool is_switched_off(const SlurmNode& node);
// True if the node's slurmd answers the controller, which it also does on a drained node.
bool responds(const SlurmNode& node);

}  // namespace stepmortem
