// Decides whether to drain or undrain the node. docs/health-check.md has the rules for admins.
//
// Each run calls apply_policy once, with the faults that the checks found. A fault is "due" when it
// has lasted for DrainAfter, or for FabricDrainAfter if the whole fabric may share it. The policy
// reads the node's record from Slurm, and leaves the node alone if somebody else has drained it or
// it is down. Otherwise it drains for a due fault, provided that MaxDrain has room. It undrains
// when no fault is left and the object named in the reason has worked for ResumeAfter. The checksum
// in the reason tells it which drains are its own, so it needs no saved state for that.
//
// For example, with the default settings and a run every two minutes:
//   10:00:00  The run finds mlx5_0:1 down, starts its timer and probes again every 5 s.
//   10:00:20  The fault is due. 3 of 100 nodes have our drain and MaxDrain allows 10, so it drains.
//   10:02:00  It counts again. Had ten others drained first, it would "give back" (undo) its drain.
//   10:30:00  The cable has been replaced and the port is ACTIVE. This sets clean_since.
//   10:40:00  The node has been healthy for ResumeAfter, 10 minutes, so it undrains.
//   14:00:00  The port is down again within 24 hours. After this relapse the wait is 20 minutes.
// The next two relapses wait 40 and 80 minutes. The fourth exceeds MaxRelapses, so its reason says
// "keeps failing" and only an admin ends that drain.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"
#include "healthcheck/drain/fault_timers.h"

namespace stepmortem {

// A stalled controller may apply an update this long after we sent it.
constexpr Duration kLateUpdateWindow = std::chrono::hours(1);

// The part of the policy's state that is lost at a reboot. Its times are uptimes.
struct DrainState {
  FaultTimers timers;
  std::optional<Duration> clean_since;
  // The controller has said that the node has no drain of ours, and we trust that until this time.
  // Nothing else lets a healthy run skip the request, so state that is lost or stale leads to
  // asking.
  Duration no_drain_until{};
  // A drain request that got no answer may still take effect until this time.
  Duration unsure_until{};

  std::size_t cluster_size = 0;
  Duration drained_at{};
  bool within_budget = false;  // Our drain is known to rank within MaxDrain.
  // MaxDrain has no room, so the node is in service despite a fault.
  bool withheld = false;
  // We have undone a drain for the present fault once, to keep to MaxDrain.
  bool given_back = false;
  // This counts how often MaxDrain had no room or the table of nodes could not be read.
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

// The part of the policy's state that survives a reboot, if the node has a disk. Losing it causes
// nothing unsafe.
struct DrainHistory {
  std::string held_reason;  // This is our drain's reason as last seen, or empty.
  bool counts_as_relapse = false;
  bool undrain_sent = false;
  // This counts the undrains after the node's own faults, while each came within a day of the last.
  unsigned returns = 0;
  Duration last_return{};  // This is a wall time, since it must survive a reboot.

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
struct DrainInput {
  Duration observed_at{};
  std::vector<Fault> faults;
  bool complete = true;  // Everything that should have been read could be read.
  bool chain_passed = true;
  // Returns true only if this run saw the object named in the reason work.
  std::function<bool(const Reason&)> is_healthy;
  // Returns what that object must still show besides, or an empty string.
  std::function<std::string(const Reason&)> awaited_proof = [](const Reason&) { return ""; };
};

// kNewReason replaces the reason of our drain. kGiveBack undoes our drain because too many nodes
// drained at once, and kWithhold leaves a faulty node in service because MaxDrain is reached. kWait
// means that a later run may act, and kLeave that the node is not ours to change.
enum class Action { kNone, kDrain, kNewReason, kUndrain, kGiveBack, kWithhold, kWait, kLeave };
constexpr auto names_of(Action /*any*/) {
  return std::array{"none",      "drain",    "new_reason", "undrain",
                    "give_back", "withhold", "wait",       "leave"};
}

struct Outcome {
  Action action = Action::kNone;
  std::string reason;       // This is the drain's reason, or the one that it would have had.
  std::string explanation;  // It tells the log why the policy acted so.
  std::optional<Error> failure;
  bool ended_by_person = false;
};

// Drains or undrains the node as `input` requires, and updates `state` and `history`, which the
// caller must save. With Action=report it only returns what it would have done.
Outcome apply_policy(const Config& config, const DrainInput& input, DrainState& state,
                     DrainHistory& history, Cluster& cluster);

}  // namespace stepmortem
