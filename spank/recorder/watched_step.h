#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/child.h"
#include "common/config/config.h"
#include "common/events/event.h"
#include "spank/recorder/listener.h"
#include "spank/recorder/snapshot_taker.h"

namespace stepmortem {

// One slurmstepd that has connected, followed until all that is owed to its record is written.
class WatchedStep {
 public:
  WatchedStep(const Config& config, SnapshotTaker& snapshots, Connection connection)
      : config_(config), snapshots_(snapshots), connection_(std::move(connection)) {}

  // The descriptors that advance() waits for.
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  std::optional<Duration> wake_at() const;

  // Takes in messages and a finished trace.
  void advance();
  void write_ready_snapshots();
  bool finished() const;

 private:
  struct OwedSnapshot {
    std::string_view at;
    Duration since;
  };

  void take_message(const Event& message);
  void take_hang_up();
  void owe_snapshot(std::string_view at, Duration since, bool urgent);
  void start_trace(pid_t crashed_thread);
  void finish_trace(Json result);
  void write(std::string_view type, std::string_view members);

  const Config& config_;
  SnapshotTaker& snapshots_;
  Connection connection_;

  std::unique_ptr<EventWriter> writer_;  // From the first message on.
  bool write_failed_ = false;
  std::vector<OwedSnapshot> owed_;
  bool ended_ = false;
  bool crashed_ = false;

  std::optional<Child> tracer_;
  Duration trace_started_{};
  pid_t crashed_thread_ = 0;
};

}  // namespace stepmortem
