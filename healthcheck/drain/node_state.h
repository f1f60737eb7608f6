#pragma once

#include <optional>
#include <string>

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"
#include "healthcheck/drain/reason.h"

// What the controller's records mean to the drain policy.
namespace stepmortem {

// Empty unless the node is drained with a reason of ours.
std::optional<Reason> our_drain(const NodeRecord& node);

// Why this node is not ours to change now, or empty if it is.
std::string why_hands_off(const NodeRecord& node);

std::size_t allowed_drains(const DrainBudget& budget, std::size_t node_count);
std::size_t count_our_drains(const NodeTable& table);

// How many of our drains have a better claim than this node's. Every node works out the same
// order: those that cannot be given back, then by time, then by name.
std::size_t drains_ahead_of(const NodeRecord& node, const NodeTable& table);
bool may_be_given_back(const Reason& reason);

}  // namespace stepmortem
