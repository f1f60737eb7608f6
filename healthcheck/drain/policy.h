// Decides whether to drain or undrain the node. docs/health-check.md gives the rules.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"
#include "healthcheck/drain/fault_timers.h"

namespace stepmortem {

// How long a stalled controller may sit on an update.
constexpr Duration kLateUpdateWindow = std::chrono::hours(1);

// Lost at a reboot. Times are uptimes.
struct DrainState {
  FaultTimers timers;
  std::optional<Duration> clean_since;
  // The controller has said that the node has no drain of ours, and is believed up to then. This
  // alone spares a healthy run the question, so whatever is lost or stale leads to asking.
  Duration no_drain_until{};
  // A drain that got no answer may land up to then.
  Duration unsure_until{};

  std::size_t cluster_size = 0;
  Duration drained_at{};
  bool within_budget = false;  // Our drain is known to rank within MaxDrain.
  bool withheld = false;
  bool given_back = false;
  unsigned refusals = 0;
  unsigned runs_to_skip = 0;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("timers", timers);
    key("clean_since", clean_since);
    key("no_drain_until", no_drain_until);
    key("unsure_until", unsure_until);
    key("cluster_size", cluster_size);
    key("drained_at", drained_at);
    key("within_budget", within_budget);
    key("withheld", withheld);
    key("given_back", given_back);
    key("refusals", refusals);
    key("runs_to_skip", runs_to_skip);
  }
};

// Kept over a reboot, where the node has a disk. Nothing that is unsafe follows from losing it.
struct DrainHistory {
  std::string held_reason;  // Of our drain, when last seen.
  bool counts_as_relapse = false;
  bool undrain_sent = false;
  unsigned returns = 0;    // From faults of the node's own, each soon after the one before.
  Duration last_return{};  // On the wall clock.

  template <typename Key>
  void keys(Key& key) {
    key("held_reason", held_reason);
    key("counts_as_relapse", counts_as_relapse);
    key("undrain_sent", undrain_sent);
    key("returns", returns);
    key("last_return_us", last_return);
  }
};

// What the checks found in this run. The timers must have been updated for these faults.
struct Assessment {
  Duration observed_at{};
  std::vector<Fault> faults;
  bool complete = true;  // Nothing that should have been read was unreadable.
  bool chain_passed = true;
  // Positive evidence that what a reason names is well again.
  std::function<bool(const Reason&)> is_well;
};

enum class Action { kNone, kDrain, kNewReason, kUndrain, kGiveBack, kWithhold, kWait, kLeave };
constexpr auto names_of(Action /*any*/) {
  return std::array{"none",      "drain",    "new_reason", "undrain",
                    "give_back", "withhold", "wait",       "leave"};
}

struct Outcome {
  Action action = Action::kNone;
  std::string reason;       // The drain's, or the one that it would have had.
  std::string explanation;  // For the log.
  std::optional<Error> failure;
  bool ended_by_person = false;
};

// Brings the node's state in Slurm in line with the assessment. With Action=report it says what
// it would have done.
Outcome apply_policy(const Config& config, const Assessment& assessment, DrainState& state,
                     DrainHistory& history, Cluster& cluster);

}  // namespace stepmortem
