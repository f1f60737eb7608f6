// Takes fabric snapshots in a child, one at a time and at a bounded rate, however many steps ask.
#pragma once

#include <optional>

#include "common/base/clock.h"
#include "common/config/config.h"
#include "common/fabric/snapshot.h"
#include "recorder/loop/helpers.h"

namespace stepmortem {

class SnapshotTaker {
 public:
  // A snapshot this young serves a step's start. It is also the least time between two.
  static constexpr std::chrono::milliseconds kSharingWindow{250};

  SnapshotTaker(const Config& config, Helpers& helpers) : config_(config), helpers_(helpers) {}

  // Asks for a snapshot begun at or after `since`. The subnet administrator serves the whole
  // cluster, and a job starts and ends on all its nodes at once, so its last answers are reused.
  // It is asked anew only for a failed step, and `failed_nodes` is then that step's node count.
  void request(Duration since, int failed_nodes = 0);

  // Starts the next snapshot, once wake_at() has come.
  void advance();
  std::optional<Duration> wake_at() const;

  // Returns the latest snapshot, if it was begun at or after `since`.
  const Snapshot* snapshot_since(Duration since) const;

 private:
  void take(Result<Snapshot> snapshot);

  const Config& config_;
  Helpers& helpers_;
  bool wanted_ = false;
  Duration wanted_at_{};
  int nodes_asking_ = 0;  // How many may ask the administrator with us. Zero if we do not.

  bool is_probing_ = false;
  Duration started_{};

  std::optional<Snapshot> latest_;
  Duration latest_started_{};
};

}  // namespace stepmortem
