#pragma once

#include <optional>

#include "common/fabric/mad.h"
#include "common/fabric/snapshot.h"

// Asks both ends of a port's cable about the link.
namespace stepmortem {

// All error counters of one port in one datagram. Empty if there was no answer.
Counters query_error_counters(MadPort& mad, int lid, int port);

// Empty where the far end is no switch, or keeps its answers behind an M_Key.
std::optional<SwitchPort> query_switch(MadPort& mad, const Port& port);

}  // namespace stepmortem
