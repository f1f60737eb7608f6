// Finds the processes that outlived their slurmstepd.
#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "healthcheck/state/saved_state.h"

namespace stepmortem {

constexpr std::chrono::seconds kOrphanSearchTimeout{3};

// The steps that the plugin has marked as started and not ended.
struct OpenSteps {
  std::vector<std::string> running_jobs;  // A job is listed once for each of its steps.
  std::vector<std::string> dead_markers;
};
OpenSteps find_open_steps(const Config& config);

// Returns the living processes of steps whose slurmstepd is dead, and never a process of a live
// job. `known` are the orphans found before. They stay orphans even when the task that tied them to
// their step has exited.
Result<std::vector<Orphan>> find_orphans(const Config& config, const OpenSteps& steps,
                                         const std::vector<Orphan>& known);

// Call this only when no orphan is left, because the markers are what leads us to them.
void remove_dead_markers(const OpenSteps& steps);

}  // namespace stepmortem
