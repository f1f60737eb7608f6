// Reads the table of all nodes, from which the drains are counted for MaxDrain. Slurm starts every
// node's check in the same second. After a fault that all nodes share, they could overload the
// controller by reading that table together.
#pragma once

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"
#include "healthcheck/drain/policy.h"

namespace stepmortem {

// Returns whether MaxDrain is less than the number of nodes; if not, there is nothing to count.
// Call it before reading the table, because it learns the cluster's size.
Result<bool> drain_limit_can_bind(const Config& config, DrainState& state, Cluster& cluster);
// Returns whether the controller would be overloaded if all nodes read the table at once.
bool is_large_cluster(const DrainState& state);

// Waits for a random time and then reads the table. The error's code is EBUSY if the controller
// seemed too busy to be asked.
Result<NodeTable> read_table_with_jitter(DrainState& state, Cluster& cluster);

// Makes the node skip a random number of runs before it asks again. The most that it can skip
// doubles with each refusal, from 2 up to 32.
void back_off(DrainState& state, Cluster& cluster);

}  // namespace stepmortem
