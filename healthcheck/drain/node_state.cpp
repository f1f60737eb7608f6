#include "healthcheck/drain/node_state.h"

#include <cmath>
#include <tuple>

namespace stepmortem {
namespace {

// These are prefixes, because Slurm has several flags for rebooting and for power, and adds more.
constexpr std::string_view kStatesToLeave[] = {"DOWN",  "FAIL",   "MAINT",   "REBOOT",
                                               "POWER", "FUTURE", "INVALID", "ERROR"};

// `scontrol reboot` sets these reasons when it is given none. Slurm clears them when the node
// registers.
constexpr std::string_view kReasonsOfPlainReboot[] = {"reboot requested : reboot issued",
                                                      "reboot issued"};

bool has_state(const NodeRecord& node, std::string_view state) {
  return has(node.states, state);
}

bool is_drained(const NodeRecord& node) {
  return has_state(node, "DRAIN");
}

}  // namespace

std::optional<Reason> our_drain(const NodeRecord& node) {
  return is_drained(node) ? parse_our_reason(node.reason) : std::nullopt;
}

std::string reason_not_to_touch(const NodeRecord& node) {
  for (const auto& state : node.states) {
    for (const auto prefix : kStatesToLeave) {
      if (starts_with(state, prefix)) return format("it is {}", join(node.states, "+"));
    }
  }
  if ((is_drained(node) || !node.reason.empty()) && !parse_our_reason(node.reason)) {
    return format("somebody else has set its reason, \"{}\"", node.reason.substr(0, 200));
  }
  return "";
}

bool may_drain_on_its_way_up(const NodeRecord& node, bool fault_came_with_boot) {
  NodeRecord once_up = node;
  const auto clear = [&](std::string_view state) {
    erase_if(once_up.states, [&](const std::string& one) { return one == state; });
  };
  if (has_state(node, "REBOOT_ISSUED")) {
    clear("REBOOT_ISSUED");
    clear("DOWN");
    if (has(kReasonsOfPlainReboot, node.reason)) once_up.reason.clear();
  }
  // Slurm answers the drain of an allocated node that is powering up by requeueing or killing its
  // jobs (update_node), and the link may be only seconds late.
  if (has_state(node, "IDLE")) clear("POWERING_UP");
  if (fault_came_with_boot || has_state(node, "REBOOT_ISSUED")) clear("MAINTENANCE");
  return !is_drained(node) && reason_not_to_touch(once_up).empty();
}

std::size_t allowed_drains(const DrainBudget& budget, std::size_t node_count) {
  if (!budget.is_percent) return static_cast<std::size_t>(budget.amount);
  constexpr double kRoundingError = 1e-9;
  const double share = budget.amount * static_cast<double>(node_count) / 100;
  return static_cast<std::size_t>(std::ceil(std::max(share - kRoundingError, 0.0)));
}

std::size_t count_our_drains(const NodeTable& table) {
  return static_cast<std::size_t>(
      std::count_if(table.with_reason.begin(), table.with_reason.end(),
                    [](const NodeRecord& node) { return our_drain(node).has_value(); }));
}

bool may_be_given_back(const Reason& reason) {
  return reason.note != DrainNote::kKeepsFailing && reason.note != DrainNote::kSecondTry;
}

std::size_t drains_ahead_of(const NodeRecord& node, const NodeTable& table) {
  const auto rank = [](const NodeRecord& record, const Reason& reason) {
    // A node that is down or rebooting runs no check, or may not act on it.
    const bool can_yield = may_be_given_back(reason) && reason_not_to_touch(record).empty();
    return std::tuple(can_yield, record.reason_time, std::string_view(record.name));
  };
  const auto own = rank(node, our_drain(node).value_or(Reason()));
  std::size_t ahead = 0;
  for (const auto& other : table.with_reason) {
    const auto reason = our_drain(other);
    if (reason && other.name != node.name && rank(other, *reason) < own) ++ahead;
  }
  return ahead;
}

}  // namespace stepmortem
