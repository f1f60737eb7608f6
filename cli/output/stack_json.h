// The stacks of running threads, as `show --json` and `stacks --json` print them.
#pragma once

#include "cli/findings/stacks.h"

namespace stepmortem {

// Returns an object with the keys that the two commands share.
Json stacks_to_json(const JobStacks& stacks);

}  // namespace stepmortem
