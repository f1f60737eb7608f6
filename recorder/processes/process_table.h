// The processes of the running steps and what they have mapped. Records about others are dropped.
#pragma once

#include <unordered_map>

#include "common/events/recorded_step.h"
#include "recorder/perf/perf_records.h"
#include "recorder/processes/job_process.h"

namespace stepmortem {

class ProcessTable {
 public:
  JobProcess* find(pid_t pid);
  // Replaces any other process of that pid.
  JobProcess& add(WatchedStep& step, pid_t pid, pid_t parent, pid_t task);
  void remove(pid_t pid);
  void remove_step(const WatchedStep& step);
  std::unordered_map<pid_t, JobProcess>& all() { return processes_; }

  // Returns the Slurm task that it descends from, by the pid that slurmstepd knows.
  pid_t task_of(const JobProcess& process);

  // Whether its task is a shell that started it, itself or through further shells.
  bool is_command(const JobProcess& process);

  void take(const perf::Fork& fork, Duration time);
  void take(const perf::Name& name);
  void add_mapping(JobProcess& process, const perf::Map& map, Duration time);
  // Forgets the files that no process maps any more.
  void release_unused_files();

 private:
  std::shared_ptr<MappedFile> file_of(const WatchedStep& step, const perf::Map& map, Duration time);

  std::unordered_map<pid_t, JobProcess> processes_;
  // They are kept by step, so that a file that one user's process could reach is never read for
  // another's.
  std::map<const WatchedStep*, std::unordered_map<std::string, std::shared_ptr<MappedFile>>> files_;
};

// Returns the process's MPI rank. Failing that, it returns the rank of its Slurm task, unless that
// task is the batch script or an MPI daemon.
std::optional<int> rank_of(const JobProcess& process, pid_t its_task, const RecordedStep& step);

}  // namespace stepmortem
