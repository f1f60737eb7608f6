#include "recorder/evidence/snapshot_taker.h"

#include <algorithm>
#include <random>

#include "common/base/console.h"
#include "common/fabric/probe.h"

namespace stepmortem {
namespace {

// This is long enough to span the health check's interval.
constexpr std::chrono::minutes kAdministratorAnswerLasts{5};
// The message that woke us may have put its slurmstepd off the CPU, and a fork would keep it off.
constexpr std::chrono::milliseconds kLetTheHookReturn{2};

constexpr std::chrono::microseconds kTurnOfOneNode{200};
constexpr std::chrono::seconds kLatestTurn{2};

Duration longest_snapshot(const Config& config) {
  return config.probe_timeout + kLatestTurn + kSubnetProbeTimeout + std::chrono::seconds(5);
}

// How long to wait, so that the nodes of a large job do not all ask in one instant.
Duration turn_among(int node_count) {
  const auto window = std::min<Duration>(kTurnOfOneNode * node_count, kLatestTurn);
  std::random_device random;
  return Duration(std::uniform_int_distribution<Duration::rep>(0, window.count())(random));
}

// They come from the latest snapshot in RunDir, which the health check or the recorder left.
void reuse_administrator_answers(const Config& config, Snapshot& snapshot) {
  const Snapshot earlier = read_published_snapshot(config);
  const auto asked = earlier.administrator_asked;
  if (!asked || *asked > uptime() || uptime() - *asked > kAdministratorAnswerLasts) return;
  snapshot.administrator_asked = asked;
  for (auto& interface : snapshot.interfaces) {
    const IpoibInterface* before = find_interface(earlier, interface.name);
    if (before && before->carrier == interface.carrier &&
        before->in_driver_table == interface.in_driver_table) {
      interface.administrator = before->administrator;
    }
  }
}

}  // namespace

void SnapshotTaker::request(Duration since, int failed_nodes) {
  if (snapshot_since(since) || (is_probing_ && started_ >= since)) return;
  if (!std::exchange(wanted_, true)) wanted_at_ = uptime();
  nodes_asking_ = std::max(nodes_asking_, failed_nodes);
}

std::optional<Duration> SnapshotTaker::wake_at() const {
  if (is_probing_ || !wanted_) return std::nullopt;
  return std::max<Duration>(started_ + kSharingWindow, wanted_at_ + kLetTheHookReturn);
}

const Snapshot* SnapshotTaker::snapshot_since(Duration since) const {
  return latest_ && latest_started_ >= since ? &*latest_ : nullptr;
}

void SnapshotTaker::advance() {
  if (!wake_at() || uptime() < *wake_at()) return;
  started_ = uptime();
  wanted_ = false;
  is_probing_ = true;
  const int nodes_asking = std::exchange(nodes_asking_, 0);
  const auto probe = [this, nodes_asking] {
    const bool ask = nodes_asking > 0 || !latest_;
    Snapshot snapshot = take_snapshot(config_, {ask, true, false, turn_among(nodes_asking), true});
    if (!ask) reuse_administrator_answers(config_, snapshot);
    // A failure here only leaves the plugin with an older snapshot, whose age it records.
    static_cast<void>(publish_snapshot(config_, snapshot));
    return snapshot;
  };
  helpers_.submit(question("snapshots", longest_snapshot(config_), as_root<Snapshot>(probe),
                           [this](auto answer) { take(std::move(answer)); }));
}

void SnapshotTaker::take(Result<Snapshot> snapshot) {
  constexpr const char* kProblem = "the recorder could not read the fabric in time";
  if (!snapshot) complain(kProblem);
  latest_ = snapshot ? std::move(*snapshot) : Snapshot{wall_time(), started_, {}, {}, {kProblem}};
  latest_started_ = started_;
  is_probing_ = false;
}

}  // namespace stepmortem
