// The times that commands take in their options.
#pragma once

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// As sacct's --starttime takes it: YYYY-MM-DD[THH:MM[:SS]], HH:MM[:SS], today, midnight, noon,
// yesterday, or now[{+|-}COUNT[seconds|minutes|hours|days|weeks]]. In local time.
Result<Duration> parse_slurm_time(std::string_view text, Duration now = wall_time());

}  // namespace stepmortem
