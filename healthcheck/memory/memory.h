// What one run of the health check leaves for the next.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/process.h"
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
  std::string node_guid;
  std::string former_name;     // Set while the card is lost and another has taken its name.
  std::string former_address;  // Set once the card has moved. A drain's reason may name it.
  std::set<std::string> joined_groups;  // The IPoIB broadcast groups in which it was seen.
  // Of a RoCE port.
  bool had_address = false;
  bool has_standby = false;
  std::optional<int> best_rdma_mtu;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("link_layer", link_layer);
    key.if_set("pci_address", pci_address);
    key("best_rate_gbps", best_rate_gbps);
    key("switch", peer);
    key.if_set("node_guid", node_guid);
    key.if_set("former_name", former_name);
    key.if_set("former_address", former_address);
    key.if_set("joined_groups", joined_groups);
    key.if_set("had_address", had_address);
    key.if_set("has_standby", has_standby);
    key("best_rdma_mtu", best_rdma_mtu);
  }
};

struct Flap {
  Duration at{};

  template <typename Key>
  void keys(Key& key) {
    key("at", at);
  }
};

// A port, or a leg of its bond, as the run before this one saw it.
struct PortReading {
  Duration at{};
  bool link_up = false;
  Counters counters;
  std::optional<SwitchPort> peer;
  std::vector<Flap> flaps;

  template <typename Key>
  void keys(Key& key) {
    key("at", at);
    key("link_up", link_up);
    key("counters", counters);
    key("switch", peer);
    key.if_set("flaps", flaps);
  }
};

// What the packet counters of an IPoIB interface have shown, up to the run before this one.
struct TrafficReading {
  Duration at{};
  Counters counters;
  unsigned runs_with_only_drops = 0;  // In a row.
  bool has_flowed = false;            // Since the last of those.

  template <typename Key>
  void keys(Key& key) {
    key("at_us", at);
    key("counters", counters);
    key("runs_with_only_drops", runs_with_only_drops);
    key("has_flowed", has_flowed);
  }
};

// A process that outlived its slurmstepd.
struct Orphan : WaitingProcess {
  std::string step;  // "42.0"
  std::int64_t start_ticks = 0;
  std::optional<Duration> found_at;  // The uptime when it, or its parent, was first found.

  template <typename Key>
  void keys(Key& key) {
    WaitingProcess::keys(key);
    key("step", step);
    key("start_ticks", start_ticks);
    key("found_uptime_us", found_at);
  }
};

// Kept over a reboot.
struct LastingMemory {
  // By present name. A lost card whose name has gone to another is "0000:5e:00.0:1".
  std::map<std::string, LearnedPort> ports;
  DrainHistory history;
  std::string last_boot;                     // In which panics were searched for.
  std::vector<std::string> recorded_panics;  // Their ids, latest first.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("ports", ports);
    history.keys(key);
    key("last_boot", last_boot);
    key("recorded_panics", recorded_panics);
  }
};

// Good for this boot only.
struct BootMemory {
  std::map<std::string, PortReading> readings;  // By port, or "mlx5_bond_0:1 ens1f0" for a leg.
  std::map<std::string, TrafficReading> traffic;
  std::set<std::string> seen_well;       // Ports and interfaces.
  std::set<std::string> seen_addressed;  // RoCE ports.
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
  std::uint64_t runs = 0;
  std::optional<Duration> scheduled_at;  // The uptime of the last run by Slurm or NHC.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("readings", readings);
    key.if_set("traffic", traffic);
    key("seen_well", seen_well);
    key("seen_addressed", seen_addressed);
    key("orphans", orphans);
    key("drain", drain);
    key("logs", logs);
    key("logs_only_checked", logs_only_checked);
    key("searched_for_panics", searched_for_panics);
    key("logged_findings", logged_findings);
    key("logged_notices", logged_notices);
    key("logged_outcome", logged_outcome);
    key("withholding_announced", withholding_announced);
    key("runs", runs);
    key("scheduled_at", scheduled_at);
  }
};

struct Memory : LastingMemory, BootMemory {};

}  // namespace stepmortem
