// The recorder's part in a crash of slurmstepd, whose handler sees only one thread.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// Records the stack of each thread of a slurmstepd that waits in its crash handler, and lets it go.
void trace_slurmstepd(const StepPointer& step, pid_t crashed_thread);

}  // namespace stepmortem
