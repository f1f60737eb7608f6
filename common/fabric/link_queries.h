// Asks both ends of a port's cable about the link.
#pragma once

#include <optional>

#include "common/fabric/boot_notes.h"
#include "common/fabric/mad.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Gets all error counters of one port with one datagram. The result is empty if there was no
// answer.
Counters query_error_counters(MadPort& mad, int lid, int port);

// Returns the switch at the far end with its counters, or nothing if that end is not a switch or
// does not answer. The answer is cached in `notes`, because the query needs subnet management
// packets, which normally only a subnet manager sends.
std::optional<SwitchPort> query_switch(MadPort& mad, const Port& port, const BootNotes& notes);

}  // namespace stepmortem
