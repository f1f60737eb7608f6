// Reads what is new in the node's logs, and Lustre's state.
#pragma once

#include <chrono>

#include "common/logs/node/node_logs.h"
#include "healthcheck/state/saved_state.h"

namespace stepmortem {

constexpr std::chrono::seconds kLogProbeTimeout{3};

struct SeenLogs {
  bool were_read = false;
  LogReading reading;
  std::vector<OpenFault> open_faults;  // Earlier runs found these.
  bool is_same_boot = true;            // The node has not rebooted since those runs.
  std::vector<Finding> lustre;
};

// Refuses a kind in Severity= that is neither built in nor in RulesFile. A RulesFile that cannot be
// read proves nothing, and must not stop the health check.
Result<void> check_site_kinds(const Config& config);

// Reads the logs from the position in `saved` onwards. It returns within kLogProbeTimeout.
SeenLogs observe_logs(const Config& config, const LogState& saved);

}  // namespace stepmortem
