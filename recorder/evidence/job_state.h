// Adds the controller's word on a job to the record of a step that may have been ended by Slurm.
#pragma once

#include "recorder/loop/helpers.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// Only the controller knows a cancel from a time limit, and which node it has lost. At most two of
// a job's nodes ask, and only after a failure or a SIGTERM.
void record_job_state(const StepPointer& step, Helpers& helpers);

}  // namespace stepmortem
