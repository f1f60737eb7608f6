// Says in a few sentences where a job's ranks stand, and whether it hangs.
#pragma once

#include "cli/findings/stacks.h"

namespace stepmortem {

// Where most of them are, and then the odd ones. No sentence has its full stop.
std::vector<std::string> summarize_stacks(const JobStacks& stacks);

// Says whether the job hung or was still moving.
std::string describe_progress(const JobStacks& stacks, Moment moment);

// Empty unless the stacks show what to do.
std::string next_step_for(const JobStacks& stacks, Moment moment);

}  // namespace stepmortem
