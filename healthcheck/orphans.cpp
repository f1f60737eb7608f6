#include "healthcheck/orphans.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/events/event_types.h"
#include "common/events/layout.h"
#include "common/events/spool.h"
#include "common/fabric/probe_pool.h"
#include "healthcheck/memory_json.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxOrphans = 4096;
constexpr std::size_t kMaxOrphansWithStack = 64;
constexpr std::size_t kMaxKernelFrames = 16;

// All that ties a process to a step after its slurmstepd has gone.
struct StepTraces {
  std::string step;
  std::map<pid_t, std::int64_t> tasks;  // Their start ticks.
  std::string cgroup;
  pid_t session = 0;
};

StepTraces read_traces(const Config& config, const std::string& marker) {
  Events events;
  read_event_file(marker, config, events);
  StepTraces traces;
  for (const auto& event : events.list) {
    const auto& step = event.origin.step;
    // The extern step holds only Slurm's own sleep, and adopted logins.
    if (!step || step->step == "extern" || event.type == event::kStepEnd) return {};
    if (event.origin.boot != boot_id()) return {};
    traces.step = format("{}.{}", step->job, step->step);
    if (event.type == event::kStepStart) traces.session = int_at(event.json, "session").value_or(0);
    if (event.type == event::kStepLaunch) traces.cgroup = text_at(event.json, "cgroup");
    if (event.type == event::kTaskStart) {
      traces.tasks[int_at(event.json, "pid").value_or(0)] =
          integer_at(event.json, "start_ticks").value_or(-1);
    }
  }
  return traces;
}

bool is_in_cgroup(pid_t pid, const std::string& cgroup) {
  const auto text = read_attribute(format("/proc/{}/cgroup", pid)).value_or("");
  const auto entries = split(text, '\n');
  return std::any_of(entries.begin(), entries.end(), [&](std::string_view entry) {
    return entry == cgroup || starts_with(entry, cgroup + "/");
  });
}

bool belongs_to(const StepTraces& traces, const ProcessStatus& process) {
  const auto task = traces.tasks.find(process.pid);
  if (task != traces.tasks.end() &&
      task->second == static_cast<std::int64_t>(process.start_ticks)) {
    return true;
  }
  if (!traces.cgroup.empty()) return is_in_cgroup(process.pid, traces.cgroup);
  // Either number alone may have been reused since; both together have not.
  return process.session == traces.session && traces.tasks.count(process.group) > 0;
}

// A zombie has exited, unless only its first thread has.
bool is_alive(const ProcessStatus& process) {
  return process.state != 'Z' || process.threads > 1;
}

std::vector<ProcessStatus> list_processes() {
  std::vector<ProcessStatus> processes;
  for (const auto& name : list_directory("/proc").value_or({})) {
    const auto pid = parse_integer<pid_t>(name);
    auto process = pid ? read_process_status(*pid) : std::nullopt;
    if (process && is_alive(*process)) processes.push_back(std::move(*process));
  }
  return processes;
}

Orphan describe_orphan(const std::string& step, const ProcessStatus& process, bool with_stack) {
  Orphan orphan{step, process.pid, static_cast<std::int64_t>(process.start_ticks), process.name,
                std::string(1, process.state)};
  orphan.waits_in = read_attribute(format("/proc/{}/wchan", process.pid)).value_or("");
  if (orphan.waits_in == "0") orphan.waits_in.clear();
  if (!with_stack) return orphan;
  const auto stack = read_attribute(format("/proc/{}/stack", process.pid)).value_or("");
  for (const auto line : split(stack, '\n')) {
    if (line.empty() || orphan.kernel_stack.size() == kMaxKernelFrames) break;
    orphan.kernel_stack.emplace_back(line.substr(line.find(' ') + 1));  // After "[<0>] ".
  }
  return orphan;
}

std::vector<Orphan> search(const std::vector<StepTraces>& steps, const std::vector<Orphan>& known) {
  const auto processes = list_processes();
  std::map<pid_t, std::string> step_of;
  for (const auto& process : processes) {
    for (const auto& traces : steps) {
      if (belongs_to(traces, process)) step_of[process.pid] = traces.step;
    }
    for (const auto& orphan : known) {
      if (orphan.pid == process.pid &&
          orphan.start_ticks == static_cast<std::int64_t>(process.start_ticks)) {
        step_of[process.pid] = orphan.step;
      }
    }
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& process : processes) {
      const auto parent = step_of.find(process.parent);
      if (parent != step_of.end() && step_of.emplace(process.pid, parent->second).second)
        grew = true;
    }
  }
  std::vector<Orphan> orphans;
  for (const auto& process : processes) {
    const auto step = step_of.find(process.pid);
    if (step == step_of.end() || orphans.size() == kMaxOrphans) continue;
    orphans.push_back(
        describe_orphan(step->second, process, orphans.size() < kMaxOrphansWithStack));
  }
  return orphans;
}

}  // namespace

OpenSteps find_open_steps(const Config& config) {
  const auto directory = open_steps_directory(config);
  OpenSteps steps;
  for (const auto& name : list_directory(directory).value_or({})) {
    const auto marker = format("{}/{}", directory, name);
    const auto file = open_regular_file(marker);
    if (file && has_live_writer(file->get())) {
      steps.running_jobs.push_back(name.substr(0, name.find('.')));
    } else if (file || file.error().code == ENOENT) {
      steps.dead_markers.push_back(marker);
    }
  }
  return steps;
}

Result<std::vector<Orphan>> find_orphans(const Config& config, const OpenSteps& steps,
                                         const std::vector<Orphan>& known) {
  if (steps.dead_markers.empty() && known.empty()) return std::vector<Orphan>();
  const auto look = [&] {
    std::vector<StepTraces> traces;
    traces.reserve(steps.dead_markers.size());
    for (const auto& marker : steps.dead_markers) traces.push_back(read_traces(config, marker));
    return to_line({{"orphans", to_json(search(traces, known))}});
  };
  // Reading about a process that is stuck in the kernel can get stuck with it.
  const auto answers =
      run_probes({{"orphans." + config.node, look}}, config.run_dir, kOrphanSearchTimeout);
  if (answers[0].reading != Reading::kDone) {
    return Error{format("the search for orphaned tasks {}", name_of(answers[0].reading))};
  }
  return orphans_from_json(array_at(parse_object(answers[0].text), "orphans"));
}

void remove_dead_markers(const OpenSteps& steps) {
  for (const auto& marker : steps.dead_markers) unlink(marker.c_str());
}

std::size_t kill_orphans(const std::vector<Orphan>& orphans) {
  std::size_t killed = 0;
  for (const auto& orphan : orphans) {
    const auto process = read_process_status(orphan.pid);
    if (!process || static_cast<std::int64_t>(process->start_ticks) != orphan.start_ticks) continue;
    if (orphan.pid > 1 && kill(orphan.pid, SIGKILL) == 0) ++killed;
  }
  return killed;
}

}  // namespace stepmortem
