#include "healthcheck/observe/observe.h"

#include "common/fabric/probe.h"

namespace stepmortem {

Observation observe(const Config& config, const SavedState& saved, const LogState& logs) {
  Observation seen;
  seen.fabric = take_snapshot(config, {true, true, true});
  seen.logs = observe_logs(config, logs);
  seen.steps = find_open_steps(config);
  seen.orphans = find_orphans(config, seen.steps, saved.orphans);
  seen.at = uptime();
  return seen;
}

Duration longest_observation(const Config& config) {
  return config.probe_timeout + kSubnetProbeTimeout + kLogProbeTimeout + kOrphanSearchTimeout;
}

}  // namespace stepmortem
