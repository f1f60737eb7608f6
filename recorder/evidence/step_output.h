// Adds to a step's record what its output files say, and where they are.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// Call it when a step of a troubled job has ended, or one whose last command failed.
// `command_failed` is false if that was only a utility.
void record_step_output(const StepPointer& step, bool command_failed);

}  // namespace stepmortem
