// A job's events reach the archive over some seconds, file by file and node by node. A verdict on
// half of them may be wrong, so it says that more is to come.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// `now` is when the archive was read.
void note_what_is_to_come(const Run& last, Duration now, Summary& summary, Decision& decision);

}  // namespace stepmortem
