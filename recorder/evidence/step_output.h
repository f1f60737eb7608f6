// Adds to a step's record what its output files say, and where they are.
#pragma once

#include "recorder/loop/helpers.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// For a step of a troubled job that has ended.
void record_step_output(const StepPointer& step, Helpers& helpers);

}  // namespace stepmortem
