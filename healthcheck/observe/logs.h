// The health check's look at the node's logs, and what it remembers of them.
#pragma once

#include <chrono>

#include "common/logs/node/node_logs.h"
#include "healthcheck/drain/reason.h"

namespace stepmortem {

constexpr std::chrono::seconds kLogProbeTimeout{3};

// A fatal error of an adapter or a GPU, or an LBUG, that an earlier run found in the log.
struct OpenFault : Finding {
  template <typename Key>
  void keys(Key& key) {
    Finding::keys(key);
    // Earlier versions stored the sentence alone, which has the form of a drain's reason.
    if constexpr (Key::kReads) {
      const Reason told = split_reason(detail);
      std::tie(object, fault, detail) = std::tie(told.object, told.fault, told.detail);
    }
    key("object", object);
    key("fault", fault);
    key("detail", detail);
  }
};

// How far the logs have been read, and the faults from them that are not over yet.
struct LogMemory {
  LogCursor cursor;
  std::vector<OpenFault> open_faults;

  template <typename Key>
  void keys(Key& key) {
    key("cursor", cursor);
    key("open_faults", open_faults);
  }
};

struct SeenLogs {
  bool were_read = false;
  LogReading reading;
  std::vector<OpenFault> open_faults;  // From earlier runs.
  bool is_same_boot = true;            // As those runs.
  std::vector<Finding> lustre;
};

// Refuses a kind in Severity= that is neither built in nor in RulesFile. A RulesFile that cannot be
// read proves nothing, and must not stop the health check.
Result<void> check_site_kinds(const Config& config);

// What is new since `memory`, and Lustre's state. Returns within kLogProbeTimeout.
SeenLogs observe_logs(const Config& config, const LogMemory& memory);

}  // namespace stepmortem
