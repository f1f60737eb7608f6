// A GPU that has fallen off the bus stays away, but the kernel says so only once. So the job that
// then finds no GPU has nothing about it in its own window of the log.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// Adds the faults of the step's GPUs from before its start. Call it only if the job could not use a
// GPU, because an admin may have reset it since.
void record_gpus_lost_before(const StepPointer& step);

}  // namespace stepmortem
