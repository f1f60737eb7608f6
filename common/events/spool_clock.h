// The time by which the spool's records grow old. A wall clock that is set a year ahead must not
// make them all a year older.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// The wall clock, unless that has jumped ahead: from one call to the next, this advances by at most
// twice the time that the node has been up. It thus makes up for a time when the node was off.
Duration read_spool_clock(const Config& config);

}  // namespace stepmortem
