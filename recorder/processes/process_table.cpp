#include "recorder/processes/process_table.h"

#include "common/base/process.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {
namespace {

// Beyond these, a crash has no stack or a shorter one.
constexpr std::size_t kMostProcesses = 1 << 16;
constexpr std::size_t kMostMappings = 4096;
constexpr std::size_t kMostExitsKept = 4096;

constexpr std::string_view kShells[] = {"bash", "dash", "sh", "zsh", "ksh", "ksh93", "tcsh", "csh"};

// What the new range covers is cut out of the older ones.
void make_room(Mappings& mappings, std::uint64_t start, std::uint64_t end) {
  auto next = mappings.lower_bound(start);
  if (next != mappings.begin() && std::prev(next)->second.end > start) --next;
  while (next != mappings.end() && next->first < end) {
    if (next->second.end > end) {
      Mapping tail = next->second;
      tail.file_offset += end - next->first;
      mappings[end] = std::move(tail);
    }
    if (next->first < start) {
      next++->second.end = start;
    } else {
      next = mappings.erase(next);
    }
  }
}

}  // namespace

JobProcess* ProcessTable::find(pid_t pid) {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? nullptr : &found->second;
}

JobProcess& ProcessTable::add(WatchedStep& step, pid_t pid, pid_t parent, pid_t task) {
  return processes_[pid] = JobProcess{&step, pid, parent, task, "", {pid}};
}

void ProcessTable::remove(pid_t pid) {
  const JobProcess* process = find(pid);
  if (!process) return;
  auto& exited = process->step->exited_processes;
  exited.push_back(pid);
  if (exited.size() > kMostExitsKept) exited.pop_front();
  processes_.erase(pid);
}

void ProcessTable::remove_step(const WatchedStep& step) {
  erase_if(processes_, [&](const auto& entry) { return entry.second.step == &step; });
  files_.erase(&step);
}

// Under namespace/linux, slurmstepd shares a pid namespace with its tasks.
pid_t ProcessTable::task_of(const JobProcess& process) {
  const JobProcess* ancestor = find(process.task);
  return ancestor ? ancestor->own_pid.value_or(process.task) : process.task;
}

bool ProcessTable::is_command(const JobProcess& process) {
  constexpr int kDeepest = 16;
  const JobProcess* ancestor = &process;
  for (int depth = 0; depth < kDeepest && !ancestor->was_run_by_script; ++depth) {
    ancestor = find(ancestor->parent);
    if (!ancestor || !ancestor->is_shell) return false;
    if (ancestor->pid == ancestor->task) return true;
  }
  return ancestor->was_run_by_script;
}

void ProcessTable::take(const perf::Fork& fork, Duration time) {
  JobProcess* parent = find(fork.parent);
  if (fork.pid != fork.tid) {
    if (JobProcess* process = find(fork.pid)) process->threads.insert(fork.tid);
  } else if (!parent) {
    // A process outside our steps now has this pid. A slurmstepd is kept, since perf may report its
    // own fork after the plugin's first message.
    const JobProcess* earlier = find(fork.pid);
    if (earlier && earlier->task != 0) remove(fork.pid);
  } else if (processes_.size() >= kMostProcesses) {
    parent->step->note(
        "The node had too many processes to follow, so a crash may have been missed.");
  } else {
    JobProcess& child =
        add(*parent->step, fork.pid, parent->pid, parent->task ? parent->task : fork.pid);
    child.name = parent->name;
    child.mappings = parent->mappings;
    child.mpi_rank = parent->mpi_rank;
    child.stack_limit = parent->stack_limit;
    child.mount_namespace = parent->mount_namespace;
    child.runs_slurms_code = parent->task == 0 || parent->runs_slurms_code;
    child.is_shell = child.is_subshell = parent->is_shell;
    child.was_run_by_script = is_command(child);
    child.started_at = time;
    if (child.was_run_by_script) child.files = {parent->files.out, parent->files.error};
  }
}

void ProcessTable::take(const perf::Name& name) {
  JobProcess* process = find(name.pid);
  if (!process || !name.by_exec) return;
  process->name = name.name;
  process->threads = {name.pid};
  process->mappings = std::make_shared<Mappings>();
  process->handled.reset();
  process->mount_namespace.clear();
  process->loaded_at = {};
  process->rank_was_sought = process->runs_slurms_code = false;
  process->is_shell = process->is_subshell = false;
  process->is_in_exec = true;
}

std::shared_ptr<MappedFile> ProcessTable::file_of(const WatchedStep& step, const perf::Map& map,
                                                  Duration time) {
  auto& file = files_[&step][format("{} {} {}", map.device, map.inode, map.path)];
  // A copy says nothing about a later mapping: the file may have been overwritten in between.
  if (file && !file->copy_was_sought) return file;
  const auto path = without_deleted_mark(map.path);
  file = std::make_shared<MappedFile>(MappedFile{std::string(path), map.device, map.inode, time});
  return file;
}

void ProcessTable::add_mapping(JobProcess& process, const perf::Map& map, Duration time) {
  process.is_in_exec = false;
  if (process.task == 0 || map.start + map.size <= map.start) return;
  if (process.mappings.use_count() > 1)
    process.mappings = std::make_shared<Mappings>(*process.mappings);
  Mappings& mappings = *process.mappings;
  make_room(mappings, map.start, map.start + map.size);
  // Code that was made at run time has no unwind tables.
  const bool is_file =
      map.path == "[vdso]" || (starts_with(map.path, "/") && !starts_with(map.path, "//"));
  if (!is_file || mappings.size() >= kMostMappings) return;
  mappings[map.start] = {map.start + map.size, map.file_offset, time,
                         file_of(*process.step, map, time)};
  // A script's process has the name of the script, so only its code shows that it is a shell.
  process.is_shell |= has(kShells, base_name(map.path));
  process.changed_at = time;
  if (process.loaded_at == Duration()) process.loaded_at = time;
  process.wants_visit = true;
}

void ProcessTable::release_unused_files() {
  for (auto& [step, files] : files_)
    erase_if(files, [](const auto& entry) { return entry.second.use_count() == 1; });
}

std::optional<int> rank_of(const JobProcess& process, pid_t its_task, const RecordedStep& step) {
  if (process.mpi_rank) return process.mpi_rank;
  const auto task = step.tasks.find(its_task);
  if (task == step.tasks.end() || step.origin.step->step == kBatchStep ||
      is_mpi_daemon(step.program)) {
    return std::nullopt;
  }
  return task->second.rank;
}

}  // namespace stepmortem
