// What the controller says of all nodes, for the commands that go out to them.
#pragma once

#include "common/events/job_query.h"

namespace stepmortem {

constexpr std::chrono::seconds kSlurmTimeout{15};

using NodesByName = std::map<std::string, SlurmNode>;
Result<NodesByName> read_node_table(const Config& config,
                                    Deadline deadline = Deadline::after(kSlurmTimeout));

// Such a node is off on purpose, or not there yet.
bool is_switched_off(const SlurmNode& node);
// Whether its slurmd answers the controller, as it does on a drained node.
bool responds(const SlurmNode& node);

}  // namespace stepmortem
