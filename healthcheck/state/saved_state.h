// What one run of the health check saves for the next. A later release must be able to read it, so
// no key is ever renamed; old_releases.h has the conversions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/fabric/snapshot.h"
#include "common/logs/node/node_logs.h"
#include "healthcheck/drain/policy.h"
#include "healthcheck/state/old_releases.h"

namespace stepmortem {

// A port that has been seen active, and is expected from then on.
struct LearnedPort {
  std::string link_layer;
  std::string pci_address;
  std::optional<double> best_rate_gbps;
  std::optional<SwitchPort> peer;  // The switch is saved without its counters.
  std::string node_guid;
  std::string former_name;  // This is set while the card is lost and another has its name.
  // This is set once the card has moved, since a drain's reason may name the old address.
  std::string former_address;
  std::set<std::string> joined_groups;  // It has been seen in these IPoIB broadcast groups.
  // The last three are only for RoCE ports.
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
  unsigned runs_with_only_drops = 0;  // Only consecutive runs count.
  bool has_flowed = false;            // The interface has carried packets since the last such run.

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
  std::string step;  // An example is "42.0".
  std::int64_t start_ticks = 0;
  std::optional<Duration> found_at;  // This is the uptime when it or an ancestor was first found.

  template <typename Key>
  void keys(Key& key) {
    WaitingProcess::keys(key);
    key("step", step);
    key("start_ticks", start_ticks);
    key("found_uptime_us", found_at);
  }
};

// A fault that an earlier run found in the log and that is not over yet: a fatal error of an
// adapter or a GPU, or an LBUG.
struct OpenFault : Finding {
  template <typename Key>
  void keys(Key& key) {
    Finding::keys(key);
    if constexpr (Key::kReads) fill_in_from_old_summary(*this);
    key("object", object);
    key("fault", fault);
    key("detail", detail);
  }
};

// How far the logs have been read, and the faults from them that are not over yet.
struct LogState {
  LogCursor cursor;
  std::vector<OpenFault> open_faults;

  template <typename Key>
  void keys(Key& key) {
    key("cursor", cursor);
    key("open_faults", open_faults);
  }
};

// The part of the state that survives a reboot.
struct PersistentState {
  // The key is the port's present name. A lost card whose name another card has taken is stored
  // under its PCI address, such as "0000:5e:00.0:1".
  std::map<std::string, LearnedPort> ports;
  bool has_archived_ports = false;  // They include those that the archive had kept.
  DrainHistory history;
  std::string last_boot;  // This is the last boot in which we searched for panics.
  std::vector<std::string> recorded_panics;  // These are their ids, with the latest first.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("ports", ports);
    key.if_set("has_archived_ports", has_archived_ports);
    history.keys(key);
    key("last_boot", last_boot);
    key("recorded_panics", recorded_panics);
  }
};

// The part of the state that is valid only in this boot.
struct BootState {
  // The key is the port's name, or "mlx5_bond_0:1 ens1f0" for a leg of a bond.
  std::map<std::string, PortReading> readings;
  std::map<std::string, TrafficReading> traffic;
  std::set<std::string> seen_well;       // These ports and interfaces have worked in this boot.
  std::set<std::string> seen_addressed;  // These RoCE ports have had an address in this boot.
  std::vector<Orphan> orphans;
  DrainState drain;
  LogState logs;
  // --check-only has its own position, so that it cannot consume a line that should drain the node.
  LogState logs_only_checked;
  bool searched_for_panics = false;
  // These three hold what was last logged, so that a state that lasts is logged only once.
  std::string logged_findings;
  std::string logged_notices;
  std::string logged_outcome;
  bool withholding_announced = false;
  std::uint64_t runs = 0;
  std::optional<Duration> scheduled_at;  // This is the uptime of the last run by Slurm or NHC.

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

struct SavedState : PersistentState, BootState {};

}  // namespace stepmortem
