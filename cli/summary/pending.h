// A job's events reach the archive over some seconds, file by file and node by node. A verdict on
// half of them may be wrong, so it says that more is to come.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// `now` is when the archive was read.
void note_what_is_to_come(const Run& last, Duration now, Summary& summary, Decision& decision);

// For events that come straight from the nodes. A recorder may have to wait for its turn to read a
// switch, after which the verdict can say more.
void note_unfinished_records(const Run& last, Summary& summary);

}  // namespace stepmortem
