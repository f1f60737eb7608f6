// Follows each step from the plugin's first message until all that is owed to its record is
// written.
#pragma once

#include <list>

#include "recorder/archive/upkeep.h"
#include "recorder/daemon/process_tracker.h"
#include "recorder/evidence/gpfs_log_end.h"
#include "recorder/evidence/last_line.h"
#include "recorder/evidence/port_watch.h"
#include "recorder/evidence/snapshot_taker.h"
#include "recorder/loop/helpers.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class StepWatcher {
 public:
  StepWatcher(const Config& config, Helpers& helpers, Upkeep& upkeep);

  // Picks up the steps that could not reach this recorder when they started.
  void adopt_running_steps();
  // Puts back what a RunDir that was removed held of the steps and of the fabric.
  void refill_run_dir();
  void add_connection(Connection connection) { strangers_.push_back(std::move(connection)); }
  void advance();
  void add_waits(Waiting& waiting) const;
  std::string why_no_stacks() const { return tracker_.why_unavailable(); }
  bool owes_snapshots() const { return snapshots_.wake_at().has_value(); }

 private:
  struct OwedSnapshot {
    SnapshotTime at;
    Duration since;
  };
  // Times are when the recorder learned of each thing.
  struct Progress {
    StepPointer step;
    std::vector<OwedSnapshot> owed;
    std::optional<Duration> check_life_at;  // While slurmstepd is not connected.
    std::optional<Duration> asked_at;       // For notices.
    std::optional<LastLine> last_line;      // While it is sought.
    std::string closing_notice;
    std::optional<Duration> ended_at;
    bool crashed = false;
    bool end_is_recorded = false;
    bool is_known_to_be_stuck = false;
    bool promised_record_end = false;
  };

  Progress& watch(const EventOrigin& plugin, pid_t slurmstepd, Duration started);
  void open_log_windows(const StepPointer& step);
  void meet_strangers();
  void read_messages(Progress& progress);
  void take_message(const Event& message, Progress& progress);
  void check_life(Progress& progress);
  void end(Progress& progress, Duration when, bool failed);
  void owe_snapshot(Progress& progress, SnapshotTime at, Duration since, bool has_failed);
  void write_ready_snapshots(Progress& progress);
  void answer(Progress& progress);
  void record_port_event(const event::PortEvent& event);
  void introduce_neighbours(WatchedStep& ended);
  void pass_on_stuck_step(Progress& progress);
  void drop_finished_steps();

  const Config& config_;
  Helpers& helpers_;
  Upkeep& upkeep_;
  SnapshotTaker snapshots_;
  KernelLogEnd kernel_log_end_;
  GpfsLogEnd gpfs_log_end_;
  ProcessTracker tracker_;
  PortWatch ports_;
  std::list<Connection> strangers_;        // That have not said yet whose they are.
  std::map<std::string, Progress> steps_;  // By StepId::stepd.
  std::optional<Duration> rest_at_;
};

}  // namespace stepmortem
