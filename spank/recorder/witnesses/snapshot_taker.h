#pragma once

#include <optional>
#include <string>

#include "common/base/child.h"
#include "common/base/clock.h"
#include "common/config/config.h"

namespace stepmortem {

// Takes fabric snapshots in a child, one at a time and at a bounded rate, however many steps ask.
class SnapshotTaker {
 public:
  // A snapshot this young serves a step's start. It is also the least time between two.
  static constexpr std::chrono::milliseconds kSharingWindow{250};

  explicit SnapshotTaker(const Config& config) : config_(config) {}

  // Asks for a snapshot begun at or after `since`. The subnet administrator serves the whole
  // cluster, so unless `urgent` its last answer is reused for some seconds.
  void request(Duration since, bool urgent);

  // Starts or collects work. Call it when fd() is readable or wake_at() has come.
  void advance();
  int fd() const { return child_ ? child_->output_fd() : -1; }
  std::optional<Duration> wake_at() const;

  // The latest snapshot, encoded, if it was begun at or after `since`.
  const std::string* snapshot_since(Duration since) const;

 private:
  void start();
  void collect();

  const Config& config_;
  bool wanted_ = false;
  Duration wanted_at_{};
  bool urgent_ = false;

  std::optional<Child> child_;
  Duration started_{};
  Duration administrator_asked_{};

  std::string latest_;
  Duration latest_started_{};
};

}  // namespace stepmortem
