// Parses the times that commands take in their options.
#pragma once

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// Takes a local time as sacct's --starttime does: YYYY-MM-DD[THH:MM[:SS]], HH:MM[:SS], today,
// midnight, noon, yesterday, or now[{+|-}COUNT[seconds|minutes|hours|days|weeks]].
Result<Duration> parse_slurm_time(std::string_view text, Duration now = wall_time());

}  // namespace stepmortem
