// What the collector makes of events: one NodeStep for each slurmstepd.
#pragma once

#include <map>
#include <memory>

#include "common/events/stack_events.h"
#include "common/fabric/step_fabric.h"

namespace stepmortem {

// An event's own keys. Most nodes say the same, so equal ones are shared, and parsed when first
// read.
template <typename Body>
struct SharedBody {
  Body parse() const { return read_json<Body>(parse_object(text)); }

  std::string text;
  mutable std::unique_ptr<const Body> parsed;
};

// An event, or none, whose members are then all empty.
template <typename Body>
struct Recorded {
  explicit operator bool() const { return body != nullptr; }
  const Body* operator->() const {
    static const Body none{};
    if (body && !body->parsed) body->parsed = std::make_unique<Body>(body->parse());
    return body ? body->parsed.get() : &none;
  }
  const Body& operator*() const { return *operator->(); }
  // For an event that is written some time after what it tells of.
  Duration happened_at() const {
    return (*this)->at ? std::min(*(*this)->at + correction, time) : time;
  }

  std::shared_ptr<const SharedBody<Body>> body;
  Duration time{};
  Duration uptime{};
  std::int64_t sequence = 0;
  // What was added to `time` because the wall clock was set during the job. Wall times inside the
  // body need the same.
  Duration correction{};
};

// Of a type that comes any number of times, in order of time.
template <typename Body>
using RecordedList = std::vector<Recorded<Body>>;

struct Task {
  std::optional<int> pid;
  std::optional<int> wait_status;
  Duration ended{};
  Duration ended_uptime{};
  int oom_kills = 0;  // In its step on its node, by then.
};

// A fatal signal that the recorder saw.
struct TaskCrash : event::TaskCrash {
  Duration uptime{};
};

// From best to worst; a step across nodes is in the worst state of its parts.
enum class StepState { kCompleted, kRunning, kUnknown, kFailed, kVanished, kCrashed };
constexpr auto names_of(StepState /*any*/) {
  return std::array{"completed", "running", "unknown", "failed", "vanished", "crashed"};
}

// What one slurmstepd's events say: one run of one step on one node.
struct NodeStep {
  std::string node;
  std::string step;
  std::string stepd;
  std::optional<int> restart;
  StepState state = StepState::kRunning;
  Duration started{};
  Duration last_seen{};
  std::optional<int> pid;
  std::map<int, Task> tasks;  // By rank.
  bool events_lost = false;   // The plugin could not write them.
  bool recorders_events_lost = false;
  bool is_damaged = false;        // Events that were written are missing.
  bool lacks_record_end = false;  // One kind of damage, which the events alone do not prove.
  bool has_rebooted = false;      // Its node, since a damaged file was written.
  bool awaits_recorder = false;   // Which may still be writing, or the archive still copying.
  bool had_recorder = false;      // One wrote at least one event.
  // A recorder looked at the node when the step began and when it ended, as far as it did end.
  bool was_watched = false;
  // The recorder looked only long after the end, so its last snapshot is left out.
  bool end_seen_late = false;

  Recorded<event::StepStart> start;
  Recorded<event::StepLaunch> launch;
  Recorded<event::StepEnd> end;
  Recorded<event::StepVanished> vanished;
  Recorded<event::Crash> crash;
  Recorded<event::CrashStack> crash_stack;
  Recorded<event::CrashThreads> crash_threads;
  Recorded<event::StepRanks> ranks;
  Recorded<event::StepSoFar> so_far;
  RecordedList<event::StepOutput> outputs;
  Recorded<event::NodeClean> clean;  // Such a part has no other event.
  RecordedList<event::Log> logs;
  RecordedList<event::PortEvent> port_events;
  RecordedList<event::QueuePairs> queue_pairs;
  RecordedList<event::StepSignal> signals;
  RecordedList<event::StepStuck> stuck;
  RecordedList<event::StepStacks> stack_samples;
  RecordedList<event::StepNote> notes;
  RecordedList<event::JobState> job_states;
  std::map<std::pair<Duration, int>, TaskCrash> task_crashes;  // By time and pid.
  std::map<std::string, Recorded<event::TaskStack>> stacks;    // By id.
  std::optional<StepFabric> fabric;
  std::optional<int> other_jobs;
  // Only upgrade_old_record() sets these two.
  bool ended_without_launch = false;
  bool site_findings_are_unchecked = false;  // They may be about another job's processes.

  // The members that hold each event of their type as it came. A new type needs only a place here.
  auto recorded_events() {
    return std::tie(start, launch, end, vanished, crash, crash_stack, crash_threads, ranks, so_far,
                    outputs, clean, logs, port_events, queue_pairs, signals, stuck, stack_samples,
                    notes, job_states);
  }
  bool job_spans_nodes() const { return start->job_nodes.find_first_of("[,") != std::string::npos; }
  std::optional<std::int64_t> uid() const { return clean ? clean->uid : start->uid; }
};

}  // namespace stepmortem
