#pragma once

#include "spank/recorder/helpers.h"
#include "spank/recorder/watched_step.h"

namespace stepmortem {

// Records the processes of a step that SIGKILL has not ended, and what each waits on.
void record_stuck_processes(const StepPointer& step, const std::set<pid_t>& processes,
                            Helpers& helpers);

}  // namespace stepmortem
