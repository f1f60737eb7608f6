// Turns the crashes of jobs' processes into events and notices, within each job's limits.
#pragma once

#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class TaskCrashes {
 public:
  explicit TaskCrashes(ProcessTable& table) : table_(table) {}
  // Call it as soon as the crash is known, since a container's mounts end with its last process. It
  // returns null if they are not needed, or are gone.
  SharedFd catch_mounts(const JobProcess& process, const SignalSample& sample);
  // A sample without registers is counted, and has no stack.
  void record(const StepPointer& step, const JobProcess& process, SignalSample sample,
              SharedFd mount_namespace);

 private:
  struct Crash {
    StepPointer step;
    JobProcess process;
    SignalSample sample;
    pid_t task;  // This is the pid that slurmstepd knows it by.
    SharedFd mount_namespace;
  };
  void unwind(const std::shared_ptr<const Crash>& crash);
  void write(const Crash& crash, event::TaskStack stack);

  ProcessTable& table_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace stepmortem
