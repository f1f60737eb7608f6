// Which of a step's processes are the program's own, and which only start or serve them.
#pragma once

#include "recorder/processes/job_process.h"

namespace stepmortem {

enum class ProcessRole {
  kMain,
  kChild,     // Of a rank, such as a worker that loads its data.
  kLauncher,  // It waits for the others by its nature.
};

// A process that is to be looked at, with what the recorder knows of it.
struct LookedProcess {
  JobProcess known;
  std::string step;
  Duration step_age{};
  std::optional<int> rank;
  ProcessRole role = ProcessRole::kMain;
  bool has_exited = false;
  std::map<pid_t, SignalSample> trapped;  // By thread: where SIGTERM or SIGKILL found it.
};

// For the processes of one step.
void assign_roles(std::vector<LookedProcess>& processes);

}  // namespace stepmortem
