#include "healthcheck/observe/observe.h"

#include "common/fabric/probe.h"

namespace stepmortem {

Observation observe(const Config& config, const SavedState& saved, const LogState& logs) {
  Observation seen;
  ExtraQueries queries;
  queries.administrator = queries.switches = queries.ethtool = queries.hardware = true;
  queries.uplinks.emplace();
  queries.proof_of_link = !saved.history.held_reason.empty();
  seen.fabric = take_snapshot(config, queries);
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
