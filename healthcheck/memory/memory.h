#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/fabric/snapshot.h"
#include "healthcheck/drain/policy.h"
#include "healthcheck/observe/logs.h"

namespace stepmortem {

// A port that has been seen active, and is expected from then on.
struct LearnedPort {
  std::string link_layer;
  std::string pci_address;
  std::optional<double> best_rate_gbps;
  std::optional<SwitchPort> peer;  // Without counters.
};

// A port as the run before this one saw it.
struct PortReading {
  Duration at{};
  bool link_up = false;
  Counters counters;
  std::optional<SwitchPort> peer;
  std::vector<Duration> flaps;
};

// A process that outlived its slurmstepd.
struct Orphan {
  std::string step;  // "42.0"
  int pid = 0;
  std::int64_t start_ticks = 0;
  std::string name;
  std::string state;
  std::string waits_in;  // The kernel function.
  std::vector<std::string> kernel_stack;
};

// What one run leaves for the next.
struct Memory {
  // In SpoolDir.
  std::map<std::string, LearnedPort> ports;
  DrainHistory history;
  std::string last_boot;                     // In which panics were searched for.
  std::vector<std::string> recorded_panics;  // Their ids, latest first.

  // In RunDir, and good for this boot only.
  std::map<std::string, PortReading> readings;
  std::set<std::string> seen_well;  // Ports and interfaces.
  std::vector<Orphan> orphans;
  DrainState drain;
  LogMemory logs;
  // Kept apart, so that --check-only cannot use up a line that should drain the node.
  LogMemory logs_only_checked;
  bool searched_for_panics = false;
  std::string logged_findings;
  std::string logged_notices;
  std::string logged_outcome;
  bool withholding_announced = false;
};

// Reads and writes a node's Memory. What is missing or damaged counts as never learned.
class MemoryFiles {
 public:
  explicit MemoryFiles(const Config& config);

  Memory load();
  // Writes only what has changed, so a healthy node does not touch its disk.
  Result<void> save(const Memory& memory);

 private:
  struct File {
    std::string path;
    std::string content;
  };

  const Config& config_;
  std::string boot_;
  File lasting_;
  File this_boot_;
};

}  // namespace stepmortem
