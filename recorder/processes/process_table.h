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
  // Replaces any other of that pid.
  JobProcess& add(WatchedStep& step, pid_t pid, pid_t parent, pid_t task);
  void remove(pid_t pid);
  void remove_step(const WatchedStep& step);
  std::unordered_map<pid_t, JobProcess>& all() { return processes_; }

  // The Slurm task that it descends from, by the pid that slurmstepd knows.
  pid_t task_of(const JobProcess& process);

  void take(const perf::Fork& fork);
  void take(const perf::Name& name);
  void add_mapping(JobProcess& process, const perf::Map& map, Duration time);
  // Forgets the files that no process maps any more.
  void release_unused_files();

 private:
  std::shared_ptr<MappedFile> file_of(const WatchedStep& step, const perf::Map& map, Duration time);

  std::unordered_map<pid_t, JobProcess> processes_;
  // By step, so that a file that one user's process could reach is never read for another's.
  std::map<const WatchedStep*, std::unordered_map<std::string, std::shared_ptr<MappedFile>>> files_;
};

// Its MPI rank, or else that of its Slurm task where that is one of the program's own.
std::optional<int> rank_of(const JobProcess& process, pid_t its_task, const RecordedStep& step);

}  // namespace stepmortem
