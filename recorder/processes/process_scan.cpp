#include "recorder/processes/process_scan.h"

#include "recorder/loop/priority.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostMapsBytes = std::size_t{16} << 20;

std::vector<std::string> read_code_mappings(pid_t thread) {
  std::vector<std::string> lines;
  const auto maps = read_file_of_process(format("/proc/{}/maps", thread), kMostMapsBytes);
  for (const auto line : split(maps, '\n')) {
    const MapsLine map = parse_maps_line(line);
    if (!map.path.empty() && contains(map.permissions, "x")) lines.emplace_back(line);
  }
  return lines;
}

// A slurmstepd in a pid namespace, as under namespace/linux, has recorded that namespace's pids.
RecordedStep facts_with_our_pids(WatchedStep& step) {
  RecordedStep facts = step.facts();
  if (facts.slurmstepd != step.slurmstepd) facts.tasks.clear();
  facts.slurmstepd = step.slurmstepd;
  return facts;
}

// Returns the topmost ancestor below slurmstepd.
pid_t find_task(pid_t pid, pid_t slurmstepd, const std::map<pid_t, pid_t>& parents) {
  for (std::size_t hops = 0; hops < parents.size(); ++hops) {
    const pid_t parent = parents.at(pid);
    if (parent == slurmstepd || parents.count(parent) == 0) break;
    pid = parent;
  }
  return pid;
}

}  // namespace

Scan scan_processes(const std::vector<StepPointer>& steps) {
  const auto facts = transformed(steps, [](auto& step) { return facts_with_our_pids(*step); });
  const auto processes = list_processes();
  std::map<pid_t, std::size_t> owners;
  attribute_processes(processes, facts, owners);
  std::map<pid_t, pid_t> parents;
  for (const auto& process : processes) {
    if (owners.count(process.pid) > 0) parents[process.pid] = process.parent;
  }
  Scan scan;
  for (const auto& process : processes) {
    const auto owner = owners.find(process.pid);
    const auto threads = owner == owners.end() ? std::vector<pid_t>() : list_threads(process.pid);
    if (threads.empty()) continue;
    const pid_t slurmstepd = steps[owner->second]->slurmstepd;
    const pid_t task = process.pid == slurmstepd ? 0 : find_task(process.pid, slurmstepd, parents);
    // The first thread has no mappings once it has exited.
    scan.push_back({owner->second,
                    process.pid,
                    process.parent,
                    task,
                    process.name,
                    read_code_mappings(threads.back()),
                    {threads.begin(), threads.end()}});
    if (process.state == 'Z') scan.back().threads.erase(process.pid);
  }
  return scan;
}

std::set<pid_t> enter_scanned_processes(const Scan& scan, const std::vector<StepPointer>& steps,
                                        ProcessTable& table) {
  std::set<pid_t> found;
  for (const auto& seen : scan) {
    found.insert(seen.pid);
    JobProcess& process = table.add(*steps.at(seen.step), seen.pid, seen.parent, seen.task);
    process.name = seen.name;
    process.threads = seen.threads;
    for (const auto& text : seen.mappings) {
      const MapsLine map = parse_maps_line(text);
      table.add_mapping(process,
                        {seen.pid, map.start, map.end - map.start, map.file_offset, map.device,
                         map.inode, map.path},
                        wall_time());
    }
  }
  // A task may have begun after the scan, or come and gone since perf was switched on.
  for (const auto& step : steps) {
    const RecordedStep facts = facts_with_our_pids(*step);
    for (const auto& [pid, task] : facts.tasks) {
      if (task.wait_status || table.find(pid)) continue;
      table.add(*step, pid, step->slurmstepd, pid);
      found.insert(pid);
    }
  }
  return found;
}

}  // namespace stepmortem
