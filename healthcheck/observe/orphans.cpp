#include "healthcheck/observe/orphans.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/recorded_step.h"
#include "common/events/spool.h"
#include "common/fabric/probe_pool.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxOrphans = 4096;
constexpr std::size_t kMaxOrphansWithStack = 64;

// The extern step holds only Slurm's own sleep, and adopted logins.
bool may_leave_orphans(const RecordedStep& step) {
  return step.origin.step && step.origin.step->step != kExternStep && !step.ended &&
         step.origin.boot == boot_id();
}

using Processes = std::map<pid_t, const ProcessStatus*>;

// Returns the process itself if it `fits`, or else its nearest ancestor that does.
template <typename Fits>
const ProcessStatus* find_upwards(const Processes& all, const ProcessStatus& process,
                                  const Fits& fits) {
  const ProcessStatus* next = &process;
  // The table was not read in one instant, so reused pids could make a loop.
  for (std::size_t steps = 0; steps <= all.size(); ++steps) {
    if (fits(*next)) return next;
    const auto parent = all.find(next->parent);
    if (parent == all.end()) break;
    next = parent->second;
  }
  return nullptr;
}

// A requeued job's next run gets the same cgroups, so the cgroup of a dead step can hold a live
// job. A process that started there after the new slurmstepd may be that job's daemon, and is
// spared too.
std::vector<ProcessStatus> without_live_jobs(const std::vector<ProcessStatus>& processes,
                                             const std::vector<RecordedStep>& dead) {
  Processes all;
  for (const auto& process : processes) all[process.pid] = &process;
  const auto is_slurmstepd = [](const auto& one) { return starts_with(one.name, "slurmstepd"); };
  std::map<std::string, std::uint64_t> reused_since;  // The key is the cgroup.
  std::vector<std::pair<const ProcessStatus*, std::string>> rest;
  for (const auto& process : processes) {
    const std::string cgroup = find_step_cgroup(process.pid, dead);
    const ProcessStatus* slurmstepd = find_upwards(all, process, is_slurmstepd);
    if (!slurmstepd) {
      rest.emplace_back(&process, cgroup);
    } else if (!cgroup.empty()) {
      auto& since = reused_since.emplace(cgroup, slurmstepd->start_ticks).first->second;
      since = std::min(since, slurmstepd->start_ticks);
    }
  }
  std::vector<ProcessStatus> left;
  for (const auto& [process, cgroup] : rest) {
    const auto reused = reused_since.find(cgroup);
    if (reused == reused_since.end() || process->start_ticks < reused->second)
      left.push_back(*process);
  }
  return left;
}

const Orphan* find_known(const std::vector<Orphan>& known, const ProcessStatus& process) {
  return first_of(known, [&](const Orphan& orphan) {
    return orphan.pid == process.pid &&
           orphan.start_ticks == static_cast<std::int64_t>(process.start_ticks);
  });
}

std::vector<Orphan> search(const std::vector<RecordedStep>& steps,
                           const std::vector<Orphan>& known) {
  const auto processes = without_live_jobs(list_processes(), steps);
  auto step_names = transformed(steps, [](const RecordedStep& step) {
    return format("{}.{}", step.origin.step->job, step.origin.step->step);
  });
  Processes all;
  std::map<pid_t, std::size_t> owners;
  for (const auto& process : processes) {
    all[process.pid] = &process;
    if (const Orphan* orphan = find_known(known, process)) {
      owners[process.pid] = step_names.size();
      step_names.push_back(orphan->step);
    }
  }
  attribute_processes(processes, steps, owners);
  const Duration now = uptime();
  const auto is_known = [&](const ProcessStatus& one) { return find_known(known, one) != nullptr; };
  std::vector<Orphan> orphans;
  for (const auto& process : processes) {
    const auto owner = owners.find(process.pid);
    if (owner == owners.end() || orphans.size() == kMaxOrphans) continue;
    orphans.push_back({read_kernel_wait(process), step_names[owner->second],
                       static_cast<std::int64_t>(process.start_ticks)});
    if (orphans.size() > kMaxOrphansWithStack) orphans.back().kernel_stack.clear();
    const ProcessStatus* known_ancestor = find_upwards(all, process, is_known);
    orphans.back().found_at =
        known_ancestor ? find_known(known, *known_ancestor)->found_at.value_or(now) : now;
  }
  return orphans;
}

}  // namespace

OpenSteps find_open_steps(const Config& config) {
  const auto directory = open_steps_directory(config);
  OpenSteps steps;
  // A planted marker could make any process count as an orphan.
  if (!check_trusted_directory(config.run_dir)) return steps;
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
  const auto search_dead_steps = [&] {
    std::vector<RecordedStep> dead;
    for (const auto& marker : steps.dead_markers) {
      auto step = read_recorded_step(config, marker);
      if (may_leave_orphans(step)) dead.push_back(std::move(step));
    }
    return search(dead, known);
  };
  // Reading about a process that is stuck in the kernel can get stuck with it.
  const auto answers = run_probes({make_probe("orphans", search_dead_steps)},
                                  make_lock_directory(config), kOrphanSearchTimeout);
  if (answers[0].reading != Reading::kDone) {
    return Error{format("the search for orphaned tasks {}", name_of(answers[0].reading))};
  }
  return answers[0].as<std::vector<Orphan>>();
}

void remove_dead_markers(const OpenSteps& steps) {
  for (const auto& marker : steps.dead_markers) unlink(marker.c_str());
}

}  // namespace stepmortem
