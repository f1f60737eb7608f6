// Which of a step's processes are the program's own, and which only start or serve them.
#pragma once

#include "recorder/processes/job_process.h"

namespace stepmortem {

enum class ProcessRole {
  kMain,
  kChild,     // A rank has started it, such as a worker that loads its data.
  kLauncher,  // It waits for the others by its nature.
};

// A process that is to be sampled, with what the recorder knows of it.
struct SampledProcess {
  JobProcess known;
  std::string step;
  Duration step_age{};
  std::optional<int> rank;
  ProcessRole role = ProcessRole::kMain;
  bool has_exited = false;
  std::map<pid_t, SignalSample> trapped;  // SIGTERM or SIGKILL found each thread here.
};

// Call it with all the processes of one step.
void assign_roles(std::vector<SampledProcess>& processes);

}  // namespace stepmortem
