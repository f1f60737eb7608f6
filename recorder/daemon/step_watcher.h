// Follows each step from the plugin's first message until its record is complete. For example,
// step 42.0 is a step whose rank 3 exits with status 1. It passes through WatchedStep::State:
//
// kRunning     The plugin connects and sends StepStarted. The tracker begins to follow slurmstepd's
//              descendants, the ends of the node's logs are noted, and a fabric snapshot is asked
//              for. At TaskFailed, a helper reads the queue pairs while the other ranks still live.
// kEnded       The plugin sends StepEnded; if slurmstepd dies instead, the lock on its file shows
//              that. A second snapshot is asked for. The step waits here until perf's records up to
//              its end have been read, so that no last crash is missed.
// kCollecting  record_step_end() submits helpers for the kernel's log, the job's output and so on.
//              Each answer is written as an event, and may lead to another helper. The reading of
//              the switches' uplinks may have to wait its turn.
// kFinished    No work is left, both snapshots are written, and the plugin has disconnected. The
//              step's file is closed, syslog gets a line, and Upkeep copies job 42 to the archive.
//
// A new event about a step gets a file in evidence/, of which queue_pairs.cpp is a short example.
// It gives WatchedStep::submit() a function for the child, with the rights that the child needs
// (loop/rights.h), and passes the answer to WatchedStep::write(). It is called from take_message()
// or record_step_end(), and needs nothing of the recorder but step/ and loop/.
#pragma once

#include <list>

#include "recorder/archive/upkeep.h"
#include "recorder/daemon/process_tracker.h"
#include "recorder/evidence/gpfs_log_end.h"
#include "recorder/evidence/last_line.h"
#include "recorder/evidence/port_watch.h"
#include "recorder/evidence/snapshot_taker.h"
#include "recorder/evidence/uplinks.h"
#include "recorder/loop/helpers.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class StepWatcher {
 public:
  StepWatcher(const Config& config, Helpers& helpers, Upkeep& upkeep);

  // Picks up the running steps that could not reach this recorder when they started.
  void adopt_running_steps();
  // After RunDir was removed, this restores the links to running steps and the latest snapshot.
  void refill_run_dir();
  void add_connection(Connection connection) { unidentified_.push_back(std::move(connection)); }
  void advance();
  // Starts the work that has been put off, since the recorder is about to stop.
  void hurry() { uplinks_.serve_requests(); }
  void add_waits(Waiting& waiting) const;
  std::string why_no_stacks() const { return tracker_.why_unavailable(); }
  bool has_pending_snapshots() const { return snapshots_.wake_at().has_value(); }

  // The step must be one that is being watched.
  StepPointer step_of(const std::string& stepd) const { return steps_.at(stepd).step; }

 private:
  struct PendingSnapshot {
    SnapshotTime at;
    Duration since;
  };
  // What only the watcher needs to know of a step. Times are the uptimes at which it learned of
  // each thing.
  struct Progress {
    StepPointer step;
    std::vector<PendingSnapshot> pending_snapshots;
    std::optional<Duration> check_life_at;  // Set while slurmstepd is not connected.
    std::optional<Duration> asked_at;       // When the plugin asked for notices.
    std::optional<LastLine> last_line;      // Set while that line is being prepared.
    std::string closing_notice;
    Duration ended_at{};
    bool crashed = false;
    bool is_known_to_be_stuck = false;
    bool promised_record_end = false;
  };

  Progress& watch(const EventOrigin& plugin, pid_t slurmstepd, Duration started);
  void open_log_windows(const StepPointer& step);
  void identify_connections();
  void read_messages(Progress& progress);
  void take_message(const Event& message, Progress& progress);
  void check_life(Progress& progress);
  void end(Progress& progress, Duration when, bool failed);
  void request_snapshot(Progress& progress, SnapshotTime at, Duration since, bool has_failed);
  void write_ready_snapshots(Progress& progress);
  void answer(Progress& progress);
  void record_port_event(const event::PortEvent& event);
  void exchange_pids_with_other_jobs(WatchedStep& ended);
  void report_stuck_step(Progress& progress);
  void collect_evidence(const StepPointer& step);
  void finish_steps();

  const Config& config_;
  Helpers& helpers_;
  Upkeep& upkeep_;
  SnapshotTaker snapshots_;
  UplinkSurveys uplinks_;
  KernelLogEnd kernel_log_end_;
  GpfsLogEnd gpfs_log_end_;
  ProcessTracker tracker_;
  PortWatch ports_;
  std::list<Connection> unidentified_;     // These have sent no message yet.
  std::map<std::string, Progress> steps_;  // The key is StepId::stepd.
  std::optional<Duration> idle_at_;
};

}  // namespace stepmortem
