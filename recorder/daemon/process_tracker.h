// Follows the descendants of each slurmstepd through perf, and keeps the table of processes. It
// passes fatal signals on to TaskCrashes, and exits and Slurm's signals to the HangWatcher.
#pragma once

#include "recorder/crashes/task_crashes.h"
#include "recorder/hangs/hang_watcher.h"
#include "recorder/perf/perf_events.h"
#include "recorder/processes/exit_watch.h"
#include "recorder/processes/process_visitor.h"

namespace stepmortem {

class ProcessTracker {
 public:
  ProcessTracker(const Config& config, Helpers& helpers);

  // Returns an empty string if stacks can be taken.
  std::string why_unavailable() const { return events_ ? "" : events_.error().message; }

  // `started` is the uptime before which the step had no process, or zero if that is not known.
  void follow(const StepPointer& step, Duration started);
  // Call it when the step has ended. It adds the commands that still run to the step's others.
  void add_running_commands(const WatchedStep& step);
  void forget(const StepPointer& step);
  // Call it when the node has no steps. It switches perf off, so that perf no longer wakes the
  // recorder.
  void go_idle();

  void advance();
  void add_waits(Waiting& waiting) const;
  // Whether perf's records up to this uptime have been read, and with them every crash.
  bool has_seen_all_before(Duration time) const { return !events_ || drained_at_ >= time; }
  // Returns the step's processes that live or have lately exited.
  std::set<pid_t> processes_of(const WatchedStep& step);

  void answer(const message::StacksWanted& wanted, UniqueFd client);

 private:
  // Switches a group of events off for a while when it floods.
  struct Throttle {
    PerfEvents::Group group;
    unsigned most_in_a_second;
    unsigned count = 0;
    Duration counting_since{};
    bool floods() const { return count > most_in_a_second; }
  };

  void open_events();
  void watch_for_hotplug();
  void take(const perf::Record& record, Duration time);
  void take_signal(const perf::Signal& signal, Duration time);
  void report(JobProcess& process, SignalSample sample);
  void remove(JobProcess& process, Duration time);
  void take_failures(const std::vector<ExitWatch::Failure>& failures);
  void find_unkillable_processes();
  void scan();
  void note_in_every_step(const std::string& text);
  void apply(Throttle& throttle);
  void plan_next_tick(bool soon);

  Helpers& helpers_;
  const bool samples_living_;
  Result<Tracepoints> tracepoints_;
  Result<PerfEvents> events_ = Error{};
  UniqueFd hotplug_;
  ExitWatch exits_;
  ProcessTable table_;
  ProcessVisitor visitor_;
  TaskCrashes crashes_;
  HangWatcher hangs_;
  std::map<const WatchedStep*, StepPointer> steps_;

  bool awake_ = false;
  // A new step's forks before this are lost: perf was off, or their parent was not known yet.
  Duration missed_until_{};
  Duration drained_at_{};
  bool wants_scan_ = false;
  bool scanning_ = false;
  std::optional<Duration> scan_again_at_;  // Set after a scan has failed.
  std::vector<pid_t> missed_by_scan_;
  std::vector<pid_t> new_programs_;
  Throttle execs_{PerfEvents::kExecWakeUps, 100};
  Throttle handled_signals_{PerfEvents::kHandledSignals, 200};
  Duration tick_{};
  Duration tick_at_{};
};

}  // namespace stepmortem
