#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/events/event.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

struct Task {
  std::optional<int> pid;
  std::optional<int> wait_status;
  Duration ended{};
};

// From best to worst; a step across nodes is in the worst state of its parts.
enum class StepState { kCompleted, kRunning, kUnknown, kFailed, kVanished, kCrashed };

// What one slurmstepd's events say: one run of one step on one node.
struct NodeStep {
  std::string node;
  std::string step;
  std::optional<int> restart;
  StepState state = StepState::kRunning;
  Duration started{};
  Duration last_seen{};
  std::map<int, Task> tasks;  // By rank.

  // Whole events, or null. They point into the list that this was made from.
  const Event* start = nullptr;
  const Event* launch = nullptr;
  const Event* end = nullptr;
  const Event* vanished = nullptr;
  const Event* crash = nullptr;
  const Event* crash_stack = nullptr;
  const Event* crash_threads = nullptr;
  bool events_lost = false;

  // `at_start` is the node's latest snapshot before the step if the recorder took none.
  std::optional<Snapshot> at_start;
  std::optional<Snapshot> at_end;
  bool start_snapshot_is_fresh = false;
};

// One run of one step, on all its nodes.
struct Step {
  std::string name;
  int restart = 0;
  StepState state = StepState::kCompleted;
  Duration started{};
  Duration last_seen{};
  std::vector<NodeStep> parts;
};

// In order of run and start. The events may come in any order, and more than once.
std::vector<Step> assemble_steps(const std::vector<Event>& events);

std::string_view name_of(StepState state);
// The keys of an event, or null if there is none.
const Json& keys_of(const Event* event);
// "n[1-2]".
std::string nodes_of(const Step& step);

}  // namespace stepmortem
