// Finds active InfiniBand ports that no other node can reach, or whose errors no longer count.
#include "common/config/counter_names.h"
#include "common/fabric/counters.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Two limited members of a partition cannot talk to each other.
std::optional<Finding> judge_partitions(const Port& port) {
  if (!port.full_pkeys || !port.full_pkeys->empty()) return std::nullopt;
  return Finding(kind::kPkeyLimited, port_name(port), FaultType::kLimited,
                 "it is a full member of no partition, so it reaches only ports that are",
                 "Check that the subnet manager's partitions list this port's GUID as a full "
                 "member. A card that was swapped has a new GUID.");
}

// Only these two matter. The counters of congestion, and those of four bits, fill up on a healthy
// fabric too.
std::optional<Finding> judge_full_counters(const Port& port) {
  std::vector<std::string> full;
  for (const auto& [name, value] : port.counters) {
    if ((name == kLinkDowned || name == kSymbolErrors) && is_saturated(name, value))
      full.push_back(format("{} is stuck at {}", name, value));
  }
  if (full.empty()) return std::nullopt;
  return Finding(
      kind::kCounterFull, port_name(port), FaultType::kSaturated,
      join(full, ", ") + ", so new errors cannot be seen",
      format("Reset the counters with perfquery -R -C {} -P {}, and see whether they rise again.",
             port.device, port.number));
}

}  // namespace

void check_port_settings(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive || port->link_layer != kInfiniBand) continue;
    for (auto finding : {judge_partitions(*port), judge_full_counters(*port)}) {
      if (finding)
        findings.push_back(about_port(std::move(*finding), *port, known_switch(input, *port)));
    }
  }
}

}  // namespace stepmortem
