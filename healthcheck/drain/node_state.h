// Interprets the controller's node records for the drain policy.
#pragma once

#include <optional>
#include <string>

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"
#include "healthcheck/drain/reason.h"

namespace stepmortem {

// Returns the parsed reason if the node is drained and the reason is ours.
std::optional<Reason> our_drain(const NodeRecord& node);

// Returns why we must not change this node now, or an empty string if we may.
std::string reason_not_to_touch(const NodeRecord& node);

// slurmd runs the check before it registers, while the node is still rebooting, powering up or in
// maintenance. Unless that run drains it, jobs land on a broken node until the next.
bool may_drain_on_its_way_up(const NodeRecord& node, bool fault_came_with_boot);

std::size_t allowed_drains(const DrainBudget& budget, std::size_t node_count);
std::size_t count_our_drains(const NodeTable& table);

// Returns how many of our drains have a better claim to a place under MaxDrain than this node's.
// Every node works out the same order: first the drains that cannot be given back, then by time,
// and then by name.
std::size_t drains_ahead_of(const NodeRecord& node, const NodeTable& table);
bool may_be_given_back(const Reason& reason);

}  // namespace stepmortem
