// Asks the subnet administrator about multicast groups. Only Get is used: GetTable is dropped
// under UFM's enhanced trust model, and a join or leave would change the kernel's own membership.
#pragma once

#include <optional>

#include "common/fabric/gid.h"
#include "common/fabric/mad.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Sets `interface.administrator`. If the port is not in the group, it also sets the MTU and rate
// that the group requires.
void ask_about_membership(MadPort& mad, const Port& port, IpoibInterface& interface);

// Returns true if any answer comes back, which shows that the port's link passes packets.
bool reaches_administrator(MadPort& mad, const Port& port);

// Some administrators answer "member" for any port. This finds out by asking about a port that
// cannot exist, and returns nothing if there was no answer.
std::optional<bool> honours_port_filter(MadPort& mad, const Port& port, const Gid& group);

}  // namespace stepmortem
