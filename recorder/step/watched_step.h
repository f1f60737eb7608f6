// What the parts of the recorder share about one running step.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "common/events/recorded_step.h"
#include "common/events/recorder_socket.h"
#include "common/events/trouble.h"
#include "common/logs/node/node_logs.h"
#include "recorder/loop/helpers.h"
#include "recorder/loop/listener.h"
#include "recorder/step/commands.h"
#include "recorder/step/port_event_limit.h"

namespace stepmortem {

class WatchedStep;

// A few lines about a crash, for the job's standard error.
struct Notice {
  const WatchedStep* step;  // It is only compared, and may be gone.
  std::string text;
};

// One reading of the switches' uplinks. The times are wall times.
struct UplinkReading {
  std::optional<Duration> begun, ended;
};

// What a job's steps on this node share.
struct WatchedJob {
  // Call it for each event that is written, or is sure to be.
  void take_note_of(const Event& event) { troubled = troubled || !trouble_in(event).empty(); }

  // Makes the batch step ask for its notices, even if the script goes on and exits with 0.
  void warn_batch_step();

  WatchedStep* batch_step = nullptr;  // Null once that step is finished.
  bool batch_step_was_warned = false;
  bool troubled = false;
  bool logged = false;          // Syslog has had its line.
  bool launch_was_cut = false;  // A step of several nodes was killed as it began.
  // These counts have limits, so that a crash loop costs the node and the spool a bounded amount.
  std::size_t crashes_recorded = 0;
  std::size_t stacks_stored = 0;
  std::size_t stacks_being_unwound = 0;
  std::size_t final_samples = 0;
  std::set<std::string> stacks_in_notices;
  std::vector<Notice> notices;
  // If the job ends before this uptime, a step's own reading of the uplinks serves for its end.
  Duration uplinks_covered_until{};
};

// One slurmstepd, and the recorder's file of events about it.
class WatchedStep {
 public:
  // A step passes through these in order. daemon/step_watcher.h follows one through them.
  enum class State {
    kRunning,
    kEnded,       // Perf's records of its last moments may not have been read yet.
    kCollecting,  // Helpers gather the evidence about its end.
    kFinished,    // Its file is closed, so it can be archived. Later events are dropped.
  };

  // `plugin` is the origin of the plugin's events.
  WatchedStep(const Config& config, Helpers& helpers, const EventOrigin& plugin,
              std::shared_ptr<WatchedJob> its_job);

  const StepId& id() const { return id_; }
  Helpers& helpers() const { return helpers_; }
  const Config& config() const { return config_; }
  // Reads the plugin's file again if it has grown.
  const RecordedStep& facts();
  bool slurmstepd_lives() const;
  // Makes the plugin's link in RunDir anew, by which the health check knows of the step.
  void mark_open() const;
  // Call it only for a step whose facts have a uid.
  JobUser user() { return {*facts().uid, facts().gid, plugin_file_}; }
  // Each user has queues of their own, so that one's dead mount holds up nobody else.
  std::string user_queue(std::string_view purpose);

  // Like Helpers::submit(), for a task whose answer belongs in this step's record. The step is not
  // finished until the task's `then` has returned.
  void submit(HelperTask task, std::size_t most_at_once = 1, Duration pause = {});
  // Other work for the record is counted with these two. To hold a pointer to the step is not
  // enough.
  void begin_work() { ++unfinished_work_; }
  void end_work() { --unfinished_work_; }
  bool has_unfinished_work() const { return unfinished_work_ > 0; }
  // Counts work from now until `callback` has returned, which must be called exactly once.
  template <typename Callback>
  auto awaited(Callback callback) {
    begin_work();
    return [this, callback = std::move(callback)](const auto&... arguments) {
      callback(arguments...);
      end_work();
    };
  }
  // Closes the step's file. StepWatcher calls it when no work is left.
  void finish();

  void set_restart_count(int count) { writer_->set_restart_count(count); }
  // Appends an event from common/events to the step's record.
  template <typename Body>
  void write(const Body& body) {
    write_own_keys(event_of(body));
  }
  // Writes nothing if the reading is empty. An error becomes a notice.
  void write_log(event::LogSource source, const Result<LogReading>& answer);

  // Records what could not be seen. Each text is written only once.
  void note(const std::string& text);
  // slurmstepd sent SIGTERM or SIGKILL to one of the step's processes, at this wall time.
  void record_signal_from_slurmstepd(int signal, Duration time);
  // Sends a packet to the plugin, if that is connected. It never blocks.
  void send(std::string_view packet) const;

  const std::shared_ptr<WatchedJob> job;
  State state = State::kRunning;
  Connection connection;
  pid_t slurmstepd = 0;
  LogCursor log_start;
  message::StepEnded output;           // The plugin reports the output files here.
  std::set<std::uint32_t> other_jobs;  // These ran on the node meanwhile.
  std::deque<pid_t> exited_processes;  // Only the latest are kept.
  std::set<pid_t> neighbours;          // Other jobs' processes, if the kernel logged anything.
  std::set<long> ranks;                // Its tasks started these, as mpirun's daemon does.
  std::set<std::string> stacks;        // The record has the stacks of these ids.
  Commands commands;
  std::string why_no_stacks;
  std::size_t crashes_left_out = 0;
  PortEventLimit port_events;
  bool got_sigterm = false;
  std::optional<Duration> got_sigkill_at;  // This is an uptime.
  std::map<pid_t, Duration> dying_since;   // When each was first seen with SIGKILL pending.
  UplinkReading uplinks_baseline;
  bool queue_pairs_were_read = false;
  bool found_stuck_processes = false;
  bool failed = false;
  // The recorder was stopped or starved when the step ended, so what it sees now is not the step's.
  bool end_seen_late = false;

 private:
  void write_own_keys(const Event& event);

  const Config& config_;
  Helpers& helpers_;
  const StepId id_;
  std::string plugin_file_;
  std::optional<EventWriter> writer_;  // Empty once the step is finished.
  std::size_t unfinished_work_ = 0;
  bool write_failed_ = false;
  RecordedStep facts_;
  off_t facts_size_ = -1;
  std::set<std::string> notes_;
};

using StepPointer = std::shared_ptr<WatchedStep>;

}  // namespace stepmortem
