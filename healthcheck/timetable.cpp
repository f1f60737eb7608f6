#include "healthcheck/timetable.h"

#include <algorithm>

#include "healthcheck/observe/observe.h"

namespace stepmortem {

std::optional<Duration> next_look(const Config& config, const Assessment& assessment,
                                  const DrainState& state, const DrainHistory& history,
                                  Duration started) {
  constexpr std::chrono::seconds kLookAgainEvery{5};
  if (!history.held_reason.empty()) return std::nullopt;
  Duration soonest = Duration::max();
  for (const auto& fault : assessment.faults) {
    soonest = std::min(soonest, due_at(fault, state.timers, config));
  }
  const Duration last_look = started + kObservedBy - longest_observation(config);
  if (soonest <= assessment.observed_at || soonest > last_look) return std::nullopt;
  return std::min(soonest, assessment.observed_at + kLookAgainEvery);
}

}  // namespace stepmortem
