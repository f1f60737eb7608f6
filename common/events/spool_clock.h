// The clock by which the spool's records age. A wall clock that is set a year ahead must not make
// them all a year older.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Returns the wall clock, unless that has jumped ahead. Between two calls, the result advances by
// at most twice the uptime that has passed. So after a day switched off, a node catches up within a
// day.
Duration read_spool_clock(const Config& config);

}  // namespace stepmortem
