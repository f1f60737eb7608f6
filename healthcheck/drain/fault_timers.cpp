#include "healthcheck/drain/fault_timers.h"

#include <algorithm>

namespace stepmortem {

void update_timers(const std::vector<Fault>& faults, Duration now, const Config& config,
                   FaultTimers& timers) {
  FaultTimers current;
  for (const auto& fault : faults) {
    const auto earlier = timers.find(fault.reason.object);
    const FaultTimer before = earlier != timers.end()
                                  ? earlier->second
                                  : FaultTimer{now, std::nullopt, now < config.boot_grace};
    FaultTimer& timer = current[fault.reason.object];
    timer.since = before.since;
    timer.within_boot_grace = before.within_boot_grace;
    if (!fault.fabric_wide) timer.own_fault_since = before.own_fault_since.value_or(now);
  }
  timers = std::move(current);
}

Duration due_at(const Fault& fault, const FaultTimers& timers, const Config& config) {
  const FaultTimer& timer = timers.at(fault.reason.object);
  if (fault.at_once) return timer.since;
  if (fault.fabric_wide) return timer.since + config.fabric_drain_after;
  // The second term makes sure that a fault whose blame keeps changing still drains in the end.
  return std::min(*timer.own_fault_since + config.drain_after,
                  timer.since + std::max(config.drain_after, config.fabric_drain_after));
}

}  // namespace stepmortem
