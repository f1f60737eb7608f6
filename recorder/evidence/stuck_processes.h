// Finds the processes of a step that SIGKILL does not end. A process that frees much pinned memory
// takes long to die, so only one that outlasts Slurm's UnkillableStepTimeout counts as stuck.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// Watches those that have SIGKILL pending now, until they have died or are recorded as stuck, with
// what each waits on. It may be called at any time, and more than once.
void record_stuck_processes(const StepPointer& step, const std::set<pid_t>& processes);

}  // namespace stepmortem
