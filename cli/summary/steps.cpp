#include "cli/summary/steps.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/enum_names.h"
#include "common/base/hostlist.h"
#include "common/events/event_types.h"
#include "common/fabric/snapshot_json.h"

namespace stepmortem {
namespace {

constexpr std::string_view kStepStateNames[] = {"completed", "running",  "unknown",
                                                "failed",    "vanished", "crashed"};

void take_snapshot_event(const Event& event, NodeStep& part) {
  const auto at = text_at(event.json, "at");
  auto snapshot = snapshot_from_json(object_at(event.json, "fabric"));
  if (at == "end") {
    part.at_end = std::move(snapshot);
  } else if (at == "start" || !part.start_snapshot_is_fresh) {
    part.at_start = std::move(snapshot);
    part.start_snapshot_is_fresh = at == "start";
  }
}

void take_task_event(const Event& event, NodeStep& part) {
  const auto rank = int_at(event.json, "rank");
  if (!rank) return;
  Task& task = part.tasks[*rank];
  task.pid = int_at(event.json, "pid");
  if (event.type != event::kTaskExit) return;
  task.wait_status = int_at(event.json, "status");
  task.ended = event.time;
}

void take_event(const Event& event, NodeStep& part) {
  const std::string& type = event.type;
  if (event.restart) part.restart = event.restart;
  if (part.started == Duration() || event.time < part.started) part.started = event.time;
  if (type == event::kFabric) return take_snapshot_event(event, part);
  part.last_seen = std::max(part.last_seen, event.time);

  if (type == event::kTaskStart || type == event::kTaskExit) take_task_event(event, part);
  if (type == event::kStepStart) part.start = &event;
  if (type == event::kStepLaunch) part.launch = &event;
  if (type == event::kStepEnd) part.end = &event;
  if (type == event::kCrash) part.crash = &event;
  if (type == event::kCrashStack) part.crash_stack = &event;
  if (type == event::kCrashThreads) part.crash_threads = &event;
  if (type == event::kRecordCut && contains(event.origin.writer, "plugin")) part.events_lost = true;
  if (type == event::kStepVanished && !flag_at(keys_of(part.vanished), "seen")) {
    part.vanished = &event;
  }
}

StepState state_of(const NodeStep& part) {
  // A step that ended after its crash was saved by another plugin's handler.
  const Event* crash = part.crash ? part.crash : part.crash_threads;
  if (crash && !(part.end && part.end->uptime > crash->uptime)) return StepState::kCrashed;
  if (part.vanished && !part.end) return StepState::kVanished;
  for (const auto& [rank, task] : part.tasks) {
    if (task.wait_status.value_or(0) != 0) return StepState::kFailed;
  }
  if (part.events_lost || flag_at(keys_of(part.end), "exit_hook_skipped"))
    return StepState::kUnknown;
  if (!part.end) return part.start ? StepState::kRunning : StepState::kUnknown;
  return StepState::kCompleted;
}

std::vector<NodeStep> assemble_parts(const std::vector<Event>& events) {
  std::map<std::tuple<std::string, std::string, std::string>, NodeStep> by_stepd;
  for (const auto& event : events) {
    const auto& step = event.origin.step;
    if (!step) continue;
    NodeStep& part = by_stepd[{event.origin.node, event.origin.boot, step->stepd}];
    part.node = event.origin.node;
    part.step = step->step;
    take_event(event, part);
  }
  std::vector<NodeStep> parts;
  for (auto& [key, part] : by_stepd) {
    part.state = state_of(part);
    parts.push_back(std::move(part));
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const NodeStep& a, const NodeStep& b) { return a.started < b.started; });
  return parts;
}

// Slurm does not tell the extern step, or a batch step that dies early, which run it is. Those
// start a run, so one that meets its twin on a node opens the next; and a run's later steps say.
void infer_restart_counts(std::vector<NodeStep>& parts) {
  for (auto first = parts.begin(); first != parts.end();) {
    std::set<std::pair<std::string, std::string>> seen;
    std::optional<int> told;
    auto last = first;
    for (; last != parts.end() && seen.emplace(last->node, last->step).second; ++last) {
      if (told && last->restart && last->restart != told) break;
      if (last->restart) told = last->restart;
    }
    // On other nodes the next run shows no twin. Its extern steps came after this run's last sign.
    Duration run_seen{};
    auto boundary = first;
    for (auto part = first; part != last; ++part) {
      if (part->restart) run_seen = std::max(run_seen, part->last_seen);
      if (part->restart || part->started <= run_seen || last == parts.end()) boundary = part + 1;
    }
    if (!told) boundary = last;
    const int count = told.value_or(first == parts.begin() ? 0 : *std::prev(first)->restart + 1);
    for (; first != boundary; ++first) first->restart = count;
  }
}

}  // namespace

std::vector<Step> assemble_steps(const std::vector<Event>& events) {
  auto parts = assemble_parts(events);
  infer_restart_counts(parts);
  std::vector<Step> steps;
  std::map<std::pair<int, std::string>, std::size_t> index;
  for (auto& part : parts) {
    const auto [entry, is_new] = index.emplace(std::pair(*part.restart, part.step), steps.size());
    if (is_new) steps.push_back({part.step, *part.restart, part.state, part.started});
    Step& step = steps[entry->second];
    step.state = std::max(step.state, part.state);
    step.last_seen = std::max(step.last_seen, part.last_seen);
    step.parts.push_back(std::move(part));
  }
  for (auto& step : steps) {
    std::stable_sort(step.parts.begin(), step.parts.end(),
                     [](const NodeStep& a, const NodeStep& b) { return a.node < b.node; });
  }
  std::stable_sort(steps.begin(), steps.end(),
                   [](const Step& a, const Step& b) { return a.restart < b.restart; });
  return steps;
}

std::string_view name_of(StepState state) {
  return enum_name(kStepStateNames, state);
}

const Json& keys_of(const Event* event) {
  static const Json none;
  return event ? event->json : none;
}

std::string nodes_of(const Step& step) {
  std::set<std::string> nodes;
  for (const auto& part : step.parts) nodes.insert(part.node);
  return compress_hostlist(nodes);
}

}  // namespace stepmortem
