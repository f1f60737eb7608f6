// Says in a few sentences where in the program a job's ranks are, and whether the job hangs.
#pragma once

#include "cli/findings/stacks.h"

namespace stepmortem {

// Says where most ranks are, and then where the few others are. The sentences have no full stops.
std::vector<std::string> summarize_stacks(const JobStacks& stacks);

// Says whether the job hung or was still moving.
std::string describe_progress(const JobStacks& stacks, Moment moment);

// Returns an empty string unless the stacks show what to do.
std::string next_step_for(const JobStacks& stacks, Moment moment);

}  // namespace stepmortem
