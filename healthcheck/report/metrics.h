// What the health check writes to MetricsFile.
#pragma once

#include <string>

#include "healthcheck/checks/run_checks.h"

namespace stepmortem {

struct RecordingState {
  bool recorder_runs = false;
  std::size_t slurmstepds = 0;
  std::uint64_t steps_removed = 0;
};
RecordingState observe_recording(const Config& config);

// Returns the metrics in Prometheus's text format, for node_exporter's textfile collector.
std::string format_metrics(const Observation& seen, const CheckResult& result,
                           const SavedState& saved, const RecordingState& recording);

}  // namespace stepmortem
