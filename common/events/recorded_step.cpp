#include "common/events/recorded_step.h"

#include "common/events/spool.h"

namespace stepmortem {
namespace {

void take_event(const Event& event, RecordedStep& step) {
  if (!step.origin.step) step.origin = event.origin;
  if (event.restart) step.restart = event.restart;
  if (const auto start = event.as<event::StepStart>()) {
    if (start->uid) step.uid = static_cast<uid_t>(*start->uid);
    step.gid = static_cast<gid_t>(start->gid.value_or(-1));
    step.program = start->program;
    step.step_nodes = start->node_list;
    step.job_nodes = start->job_nodes;
    step.gpus = start->gpus;
    step.array_task = {start->array_job.value_or(0), start->array_task.value_or(0)};
    step.started = event.time;
    step.slurmstepd = start->slurmstepd.pid.value_or(0);
    step.session = start->slurmstepd.session;
    step.node_index = start->slurmstepd.node_index;
    step.node_count = start->node_count.value_or(1);
  } else if (const auto launch = event.as<event::StepLaunch>()) {
    step.cgroup = launch->cgroup;
    step.mode = launch->mode;
  } else if (const auto task = event.as<event::TaskStart>()) {
    step.tasks[task->pid.value_or(0)] = {task->rank.value_or(0), task->start_ticks.value_or(-1)};
  } else if (const auto exit = event.as<event::TaskExit>()) {
    RecordedTask& ended = step.tasks[exit->pid.value_or(0)];
    ended.rank = exit->rank.value_or(0);
    ended.wait_status = exit->wait_status;
  } else if (const auto end = event.as<event::StepEnd>()) {
    step.ended = true;
    step.ended_well = !end->failed;
    step.failed_before_user_init = end->before_user_init;
  }
}

std::string read_memberships(pid_t pid, const std::vector<RecordedStep>& steps) {
  const bool by_cgroup =
      any_of(steps, [](const RecordedStep& step) { return !step.cgroup.empty(); });
  return by_cgroup ? read_attribute(format("/proc/{}/cgroup", pid)).value_or("") : "";
}

bool is_in_cgroup(std::string_view memberships, const std::string& cgroup) {
  const auto entries = split(memberships, '\n');
  return any_of(entries, [&](std::string_view entry) {
    return entry == cgroup || starts_with(entry, cgroup + "/");
  });
}

bool belongs_to(const RecordedStep& step, const ProcessStatus& process,
                std::string_view memberships) {
  if (step.running && process.pid == step.slurmstepd) return true;
  const auto task = step.tasks.find(process.pid);
  if (task != step.tasks.end() &&
      task->second.start_ticks == static_cast<std::int64_t>(process.start_ticks)) {
    return true;
  }
  if (!step.cgroup.empty()) return is_in_cgroup(memberships, step.cgroup);
  // A session or a process group alone may have been reused since, so both must match.
  return process.session == step.session && step.tasks.count(process.group) > 0;
}

}  // namespace

RecordedStep read_recorded_step(const Config& config, const std::string& path) {
  Events events;
  read_event_file(path, config, events);
  RecordedStep step;
  const auto file = open_regular_file(path);
  step.running = file && has_live_writer(file->get());
  for (const auto& event : events.list) take_event(event, step);
  return step;
}

std::string find_step_cgroup(pid_t pid, const std::vector<RecordedStep>& steps) {
  const auto memberships = read_memberships(pid, steps);
  for (const auto& step : steps) {
    if (!step.cgroup.empty() && is_in_cgroup(memberships, step.cgroup)) return step.cgroup;
  }
  return "";
}

void attribute_processes(const std::vector<ProcessStatus>& processes,
                         const std::vector<RecordedStep>& steps,
                         std::map<pid_t, std::size_t>& owners) {
  for (const auto& process : processes) {
    const auto memberships = read_memberships(process.pid, steps);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      if (belongs_to(steps[index], process, memberships)) owners[process.pid] = index;
    }
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& process : processes) {
      const auto parent = owners.find(process.parent);
      if (parent != owners.end() && owners.emplace(process.pid, parent->second).second) grew = true;
    }
  }
}

}  // namespace stepmortem
