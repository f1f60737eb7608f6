// The collector sorts a job's events into one NodeStep for each slurmstepd.
#pragma once

#include <map>
#include <memory>

#include "common/events/stack_events.h"
#include "common/fabric/step_fabric.h"

namespace stepmortem {

// This holds an event without the keys that differ from node to node. Most nodes then say the same,
// so equal bodies are shared. A body is parsed when it is first read.
template <typename Body>
struct SharedBody {
  Body parse() const { return read_json<Body>(parse_object(text)); }

  std::string text;
  mutable std::unique_ptr<const Body> parsed;
};

// This holds one event or none. If it holds none, all members of the body read as empty.
template <typename Body>
struct Recorded {
  explicit operator bool() const { return body != nullptr; }
  const Body* operator->() const {
    static const Body none{};
    if (body && !body->parsed) body->parsed = std::make_unique<Body>(body->parse());
    return body ? body->parsed.get() : &none;
  }
  const Body& operator*() const { return *operator->(); }
  // Some events are written a while after what they report, and give that earlier time in `at`.
  Duration happened_at() const {
    return (*this)->at ? std::min(*(*this)->at + correction, time) : time;
  }

  std::shared_ptr<const SharedBody<Body>> body;
  Duration time{};
  Duration uptime{};
  std::int64_t sequence = 0;
  // This was added to `time` because the wall clock was set during the job. It must also be added
  // to any wall time inside the body.
  Duration correction{};
};

// This holds the events of a type that can come any number of times, in order of time.
template <typename Body>
using RecordedList = std::vector<Recorded<Body>>;

struct Task {
  std::optional<int> pid;
  std::optional<int> wait_status;
  Duration ended{};
  Duration ended_uptime{};
  int oom_kills = 0;  // The step had this many OOM kills on this node when the task ended.
};

// This is a fatal signal that the recorder saw.
struct TaskCrash : event::TaskCrash {
  Duration uptime{};
};

// The states run from best to worst. A step's state is the worst of those on its nodes.
enum class StepState { kCompleted, kRunning, kUnknown, kFailed, kVanished, kCrashed };
constexpr auto names_of(StepState /*any*/) {
  return std::array{"completed", "running", "unknown", "failed", "vanished", "crashed"};
}

// This is what one slurmstepd's events say, so it covers one run of one step on one node.
struct NodeStep {
  std::string node;
  std::string step;
  std::string stepd;
  std::optional<int> restart;
  StepState state = StepState::kRunning;
  Duration started{};
  Duration last_seen{};
  std::optional<int> pid;
  std::map<int, Task> tasks;  // The key is the rank.
  bool events_lost = false;   // The plugin could not write some events.
  bool recorders_events_lost = false;
  bool is_damaged = false;  // Events that were written are missing.
  // record.end is missing, although the recorder should have written it by now.
  bool lacks_record_end = false;
  bool has_rebooted = false;     // The node has rebooted since it wrote a damaged file.
  bool awaits_recorder = false;  // The recorder may still be writing, or copying to the archive.
  bool had_recorder = false;     // A recorder wrote at least one event.
  // A recorder took its snapshots in time, at both the start and the end of the step.
  bool was_watched = false;
  // The recorder noticed the end only long afterwards, so its last snapshot is left out.
  bool end_seen_late = false;

  Recorded<event::StepStart> start;
  Recorded<event::StepLaunch> launch;
  Recorded<event::StepEnd> end;
  Recorded<event::StepVanished> vanished;
  Recorded<event::Crash> crash;
  Recorded<event::CrashStack> crash_stack;
  Recorded<event::CrashThreads> crash_threads;
  Recorded<event::StepRanks> ranks;
  Recorded<event::StepCommands> commands;
  Recorded<event::StepSoFar> so_far;
  Recorded<event::Cables> cables;
  RecordedList<event::StepOutput> outputs;
  Recorded<event::NodeClean> clean;  // A NodeStep that has this has no other event.
  RecordedList<event::Log> logs;
  RecordedList<event::PortEvent> port_events;
  RecordedList<event::QueuePairs> queue_pairs;
  RecordedList<event::StepSignal> signals;
  RecordedList<event::StepStuck> stuck;
  RecordedList<event::StepStacks> stack_samples;
  RecordedList<event::StepNote> notes;
  RecordedList<event::JobState> job_states;
  std::map<std::pair<Duration, int>, TaskCrash> task_crashes;  // The key is the time and the pid.
  std::map<std::string, Recorded<event::TaskStack>> stacks;    // The key is the stack's id.
  std::optional<StepFabric> fabric;
  std::optional<int> other_jobs;
  // Only upgrade_old_record() sets these two.
  bool ended_without_launch = false;
  // Findings from a site's rules may be about another job's processes.
  bool site_findings_are_unchecked = false;

  // Returns the members that hold events just as they came. The collector fills them by type, so a
  // new type of event needs only a member and a place in this list.
  auto recorded_events() {
    return std::tie(start, launch, end, vanished, crash, crash_stack, crash_threads, ranks,
                    commands, so_far, cables, outputs, clean, logs, port_events, queue_pairs,
                    signals, stuck, stack_samples, notes, job_states);
  }
  bool job_spans_nodes() const { return start->job_nodes.find_first_of("[,") != std::string::npos; }
  std::optional<std::int64_t> uid() const { return clean ? clean->uid : start->uid; }
};

}  // namespace stepmortem
