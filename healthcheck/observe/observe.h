// The first stage of a health check gathers everything that the checks need.
#pragma once

#include <vector>

#include "common/config/config.h"
#include "common/fabric/snapshot.h"
#include "healthcheck/observe/logs.h"
#include "healthcheck/observe/orphans.h"

namespace stepmortem {

struct Observation {
  Duration at{};  // This is the uptime when the observation was finished.
  Snapshot fabric;
  SeenLogs logs;
  OpenSteps steps;
  Result<std::vector<Orphan>> orphans = std::vector<Orphan>();
};

// Changes nothing on the node. It returns within longest_observation, whatever hangs.
Observation observe(const Config& config, const SavedState& saved, const LogState& logs);
Duration longest_observation(const Config& config);

}  // namespace stepmortem
