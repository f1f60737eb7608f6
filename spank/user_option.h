// The option --stepmortem=on|quiet|off of srun, sbatch and salloc.
#pragma once

#include <string_view>

#include "spank/spank.h"

namespace stepmortem {

void register_user_option(spank_t spank) noexcept;

// slurmstepd calls this once the options are parsed. It returns the step's own value, or else the
// job's, or else "on".
std::string_view resolve_user_option(spank_t spank);

}  // namespace stepmortem
