#pragma once

#include "spank/recorder/helpers.h"
#include "spank/recorder/stacks/job_process.h"
#include "spank/recorder/watched_step.h"

namespace stepmortem {

// Turns the crashes of jobs' processes into events and notices, within each job's limits.
class TaskCrashes {
 public:
  TaskCrashes(const Config& config, Helpers& helpers) : config_(config), helpers_(helpers) {}
  // A sample without registers is counted, and has no stack.
  void record(const StepPointer& step, const JobProcess& process, SignalSample sample);

 private:
  struct Crash {
    StepPointer step;
    JobProcess process;
    SignalSample sample;
  };
  void unwind(const std::shared_ptr<const Crash>& crash);
  void write(const Crash& crash, Json stack);

  const Config& config_;
  Helpers& helpers_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace stepmortem
