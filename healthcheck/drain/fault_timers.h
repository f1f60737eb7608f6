// Measures how long each fault has lasted, for DrainAfter and FabricDrainAfter.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "healthcheck/drain/reason.h"

namespace stepmortem {

// A finding of severity fail, as the drain policy sees it.
struct Fault {
  Reason reason;
  bool fabric_wide = false;  // A subnet manager's failover could cause this fault on every node.
  // The link or interface has not yet been seen to work in this boot.
  bool not_yet_up = false;
  // For a fault that consists of past events, such as flaps, this is the uptime of the last one.
  std::optional<Duration> last_event;
  bool at_once = false;  // The fault drains without waiting for DrainAfter.
};

struct FaultTimer {
  Duration since{};
  // This is when the blame moved to the node. It is timed separately, so that the minutes of a
  // failover do not count against a node that is about to rejoin.
  std::optional<Duration> own_fault_since;
  bool within_boot_grace = false;

  template <typename Key>
  void keys(Key& key) {
    key("since", since);
    key("own_fault_since", own_fault_since);
    key("within_boot_grace", within_boot_grace);
  }
};

// The key is the object that is at fault, such as "mlx5_0:1".
using FaultTimers = std::map<std::string, FaultTimer>;

// Starts timers for new faults, and drops those of faults that are gone.
void update_timers(const std::vector<Fault>& faults, Duration now, const Config& config,
                   FaultTimers& timers);

// Returns the uptime at which this fault will have lasted long enough to drain the node.
Duration due_at(const Fault& fault, const FaultTimers& timers, const Config& config);

}  // namespace stepmortem
