// Turns the crashes of jobs' processes into events and notices, within each job's limits.
#pragma once

#include "recorder/loop/helpers.h"
#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class TaskCrashes {
 public:
  TaskCrashes(const Config& config, ProcessTable& table, Helpers& helpers)
      : config_(config), table_(table), helpers_(helpers) {}
  // Call it first of all: a container's mounts end with its last process. Null if they are not
  // needed, or are gone.
  SharedFd catch_mounts(const JobProcess& process, const SignalSample& sample);
  // A sample without registers is counted, and has no stack.
  void record(const StepPointer& step, const JobProcess& process, SignalSample sample,
              SharedFd mount_namespace);

 private:
  struct Crash {
    StepPointer step;
    JobProcess process;
    SignalSample sample;
    pid_t task;  // By the pid that slurmstepd knows.
    SharedFd mount_namespace;
  };
  void unwind(const std::shared_ptr<const Crash>& crash);
  void write(const Crash& crash, event::TaskStack stack);

  const Config& config_;
  ProcessTable& table_;
  Helpers& helpers_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace stepmortem
