#include "healthcheck/modes/timetable.h"

#include <algorithm>

#include "healthcheck/observe/observe.h"

namespace stepmortem {

std::optional<Duration> next_probe_at(const Config& config, const DrainInput& input,
                                      const DrainState& state, const DrainHistory& history,
                                      Duration started) {
  constexpr std::chrono::seconds kProbeAgainEvery{5};
  if (!history.held_reason.empty()) return std::nullopt;
  Duration soonest = Duration::max();
  for (const auto& fault : input.faults) {
    soonest = std::min(soonest, due_at(fault, state.timers, config));
  }
  const Duration last_probe = started + kObservedBy - longest_observation(config);
  if (soonest <= input.observed_at || soonest > last_probe) return std::nullopt;
  return std::min(soonest, input.observed_at + kProbeAgainEvery);
}

}  // namespace stepmortem
