// --stepmortem=on|quiet|off, of srun, sbatch and salloc.
#pragma once

#include <string_view>

#include "spank/spank.h"

namespace stepmortem {

void register_user_option(spank_t spank) noexcept;

// In slurmstepd, once the options are in. A step takes after its job unless it says otherwise.
std::string_view settle_user_option(spank_t spank);

}  // namespace stepmortem
