// What the parts of the recorder share about one running step.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "common/events/recorded_step.h"
#include "common/events/recorder_socket.h"
#include "common/events/trouble.h"
#include "common/logs/node/node_logs.h"
#include "recorder/loop/listener.h"
#include "recorder/loop/rights.h"
#include "recorder/step/port_event_limit.h"

namespace stepmortem {

class WatchedStep;

// A few lines about a crash, for the job's standard error.
struct Notice {
  const WatchedStep* step;  // Only compared.
  std::string text;
};

// What a job's steps on this node share.
struct WatchedJob {
  // For an event that is written, or is sure to be.
  void take_note_of(const Event& event) { troubled = troubled || !trouble_in(event).empty(); }

  // So that it asks for its notices, even if the script goes on and exits with 0.
  void warn_batch_step();

  std::weak_ptr<WatchedStep> batch_step;
  bool batch_step_was_warned = false;
  bool troubled = false;
  bool logged = false;          // To syslog.
  bool launch_was_cut = false;  // A step of several nodes was killed as it began.
  // Limits, so that a crash loop costs the node and the spool a bounded amount.
  std::size_t crashes_recorded = 0;
  std::size_t stacks_stored = 0;
  std::size_t stacks_being_unwound = 0;
  std::size_t end_looks = 0;
  std::set<std::string> stacks_told;
  std::vector<Notice> notices;
};

// One slurmstepd, and the recorder's file of events about it. Work that is owed to the record
// holds a pointer to it, and the step is done with once no work does.
class WatchedStep {
 public:
  // `plugin` is the origin of the plugin's events.
  WatchedStep(const Config& config, const EventOrigin& plugin, std::shared_ptr<WatchedJob> its_job);

  const StepId& id() const { return *writer_.origin().step; }
  const Config& config() const { return config_; }
  // Reads the plugin's file again if it has grown.
  const RecordedStep& facts();
  bool slurmstepd_lives() const;
  // Makes the plugin's link in RunDir anew, by which the health check knows of the step.
  void mark_open() const;
  // Only for a step whose facts have a uid.
  StepsUser user() { return {*facts().uid, facts().gid, plugin_file_}; }
  // Where errands that open the user's files run.
  std::string user_lane(std::string_view purpose);

  void set_restart_count(int count) { writer_.set_restart_count(count); }
  template <typename Body>
  void write(const Body& body) {
    write_own_keys(event_of(body));
  }
  // Nothing if the reading is empty. An error becomes a notice.
  void write_log(event::LogSource source, const Result<LogReading>& answer);

  // Says once what could not be seen.
  void note(const std::string& text);
  // slurmstepd sent SIGTERM or SIGKILL to one of the step's processes, at this wall time.
  void record_signal_from_slurmstepd(int signal, Duration time);
  // To the plugin, if it is connected. Never blocks.
  void send(std::string_view packet) const;

  const std::shared_ptr<WatchedJob> job;
  Connection connection;
  pid_t slurmstepd = 0;
  LogCursor log_start;
  message::StepEnded output;           // Where the plugin said that it went.
  std::set<std::uint32_t> other_jobs;  // That ran on the node meanwhile.
  std::deque<pid_t> exited_processes;  // The latest.
  std::set<pid_t> neighbours;    // Other jobs' processes, from when the kernel logged something.
  std::set<long> ranks;          // That its tasks started, as mpirun's daemon does.
  std::set<std::string> stacks;  // The ids of those in the record.
  std::string why_no_stacks;
  std::size_t crashes_left_out = 0;
  PortEventLimit port_events;
  bool got_sigterm = false;
  std::optional<Duration> got_sigkill_at;  // In uptime.
  std::map<pid_t, Duration> dying_since;   // When each was first seen with SIGKILL pending.
  bool looked_at_queue_pairs = false;
  bool found_stuck_processes = false;
  bool failed = false;
  // The recorder was stopped or starved when the step ended, so what it sees now is not the step's.
  bool end_seen_late = false;

 private:
  void write_own_keys(const Event& event);

  const Config& config_;
  std::string plugin_file_;
  EventWriter writer_;
  bool write_failed_ = false;
  RecordedStep facts_;
  off_t facts_size_ = -1;
  std::set<std::string> notes_;
};

using StepPointer = std::shared_ptr<WatchedStep>;

}  // namespace stepmortem
