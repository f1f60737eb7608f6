// The deadlines of the stages of one health check.
#pragma once

#include <optional>

#include "common/base/clock.h"
#include "common/config/config.h"
#include "healthcheck/drain/policy.h"

namespace stepmortem {

// These times count from the start of the run. Slurm kills the health check after 60 s, and slurmd
// registers with the controller only when the first run has ended.
constexpr std::chrono::seconds kLockBy{3};
constexpr std::chrono::seconds kChainBy{35};  // NHC's own watchdog takes 30 s.
constexpr std::chrono::seconds kObservedBy{46};
constexpr std::chrono::seconds kActedBy{50};
constexpr std::chrono::seconds kFinishedBy{53};

// A run first waits for a random time up to this, so that thousands of nodes do not query the
// subnet administrator in the same instant.
constexpr std::chrono::seconds kSubnetJitter{2};

// Returns the uptime at which the run that began at `started` should probe again. A run does so
// while a fault has not lasted long enough for a drain, but will have before kObservedBy. If the
// result is empty, the run acts on what it has.
std::optional<Duration> next_probe_at(const Config& config, const DrainInput& input,
                                      const DrainState& state, const DrainHistory& history,
                                      Duration started);

}  // namespace stepmortem
