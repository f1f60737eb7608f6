// Adds what the controller reports of a job to the record of a step that Slurm may have ended.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// Only the controller knows a cancel from a time limit, and which node it has lost. At most two of
// a job's nodes ask, and only after a failure or a SIGTERM.
void record_job_state(const StepPointer& step);

}  // namespace stepmortem
