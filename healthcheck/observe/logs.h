#pragma once

#include <chrono>

#include "common/logs/node/node_logs.h"

namespace stepmortem {

constexpr std::chrono::seconds kLogProbeTimeout{3};

// How far the logs have been read, and the faults from them that are not over yet.
struct LogMemory {
  LogCursor cursor;
  std::vector<Finding> open_faults;
};

struct SeenLogs {
  bool were_read = false;
  LogReading reading;
  std::vector<Finding> open_faults;  // From earlier runs.
  std::vector<Finding> lustre;
};

// What is new since `memory`, and Lustre's state. Returns within kLogProbeTimeout.
SeenLogs observe_logs(const Config& config, const LogMemory& memory);

}  // namespace stepmortem
