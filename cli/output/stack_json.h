// The stacks of living threads, as `show --json` and `stacks --json` give them.
#pragma once

#include "cli/findings/stacks.h"

namespace stepmortem {

// An object with the keys that both commands have.
Json stacks_to_json(const JobStacks& stacks);

}  // namespace stepmortem
