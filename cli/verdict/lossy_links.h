// Searches for the link that lost a job's packets, although it was still up when the job failed.
//
// Routing goes by destination, so to the senders one bad cable looks just like one bad peer. And a
// large job crosses every cable, so a bad one proves little unless the job ran out of retries.
#pragma once

#include "cli/verdict/outside_causes.h"

namespace stepmortem {

// Returns the cable between switches, or the one node, whose link was in trouble as the job ran out
// of retries. If several could be the cause, the blame is unknown.
std::optional<OutsideCause> find_lossy_link(const FailedJob& job);

// Returns the findings about ports that timed out, dropped or took a storm of errors.
FindingList find_troubled_ports(const FailedJob& job);

}  // namespace stepmortem
