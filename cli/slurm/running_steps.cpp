#include "cli/slurm/running_steps.h"

#include "common/base/child.h"
#include "common/base/process.h"
#include "common/events/recorder_events.h"
#include "common/fabric/probe.h"
#include "common/fabric/step_fabric.h"
#include "common/logs/node/node_logs.h"
#include "common/logs/node/occupant.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kReadTimeout{4};
// Steps that run side by side see the same faults, so a few of them are enough.
constexpr std::size_t kMostStepsChecked = 4;

struct RunningStep {
  const Event* first_snapshot = nullptr;
  Occupant occupant;
  bool has_ended = false;
};

std::map<std::string, RunningStep> find_running_steps(const Config& config, const Events& events) {
  std::map<std::string, RunningStep> steps;
  const auto boot = boot_id();
  for (const auto& event : events.list) {
    if (!event.origin.step || event.origin.node != config.node || event.origin.boot != boot)
      continue;
    RunningStep& step = steps[event.origin.step->stepd];
    step.has_ended |= event.is<event::StepEnd>() || event.is<event::StepVanished>() ||
                      event.is<event::RecordCut>();
    if (const auto start = event.as<event::StepStart>()) step.occupant.gpus = start->gpus;
    if (const auto task = event.as<event::TaskStart>())
      step.occupant.processes.insert(task->pid.value_or(0));
    const auto fabric = event.as<event::FabricOf<event::NoKeys>>();
    if (fabric && fabric->at == SnapshotTime::kStart) step.first_snapshot = &event;
  }
  erase_if(steps,
           [](const auto& step) { return step.second.has_ended || !step.second.first_snapshot; });
  return steps;
}

event::StepSoFar find_faults_so_far(const Config& config, const RunningStep& step) {
  event::StepSoFar seen;
  auto start = *step.first_snapshot->as<event::Fabric>();
  if (Snapshot latest = read_published_snapshot(config); latest.uptime > start.snapshot.uptime) {
    seen.probed =
        compare_snapshots({{SnapshotTime::kStart, start.snapshot}, {SnapshotTime::kEnd, latest}})
            .findings;
  }
  if (start.kernel_sequence) {
    const LogCursor since{KernelLogEnd(config).boot(), start.kernel_sequence};
    seen.logged =
        read_node_logs(config, since, Deadline::after(kReadTimeout / 2), {Writer::kKernel})
            .findings;
  }
  // Findings about one process are dropped, because only the recorder knows whose process it was.
  erase_if(seen.logged, [](const Finding& one) {
    return one.blame == Blame::kApplication || is_about_one_process(one.kind);
  });
  keep_occupants_faults(config, step.occupant, seen.logged);
  return seen;
}

}  // namespace

void add_faults_of_running_steps(const Config& config, Events& events) {
  std::vector<Event> added;
  const Deadline deadline = Deadline::after(kReadTimeout);
  std::size_t count = 0;
  for (const auto& entry : find_running_steps(config, events)) {
    const RunningStep& step = entry.second;
    if (++count > kMostStepsChecked) break;
    const auto seen =
        run_in_child<event::StepSoFar>([&] { return find_faults_so_far(config, step); }, deadline);
    if (!seen || (seen->probed.empty() && seen->logged.empty())) continue;
    event::Envelope envelope = step.first_snapshot->envelope();
    const auto writer = "reader-of-" + step.first_snapshot->origin.writer;
    envelope.writer = writer;
    envelope.time = wall_time();
    envelope.uptime = uptime();
    envelope.sequence = envelope.uptime.count();
    added.push_back(make_event(envelope, *seen));
  }
  std::move(added.begin(), added.end(), std::back_inserter(events.list));
}

}  // namespace stepmortem
