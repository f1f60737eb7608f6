// Reads the node's IPoIB interfaces, and whether each has joined its broadcast group.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/fabric/gid.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Returns the IPoIB interfaces, including P_Key children and bond slaves, with their carrier and
// the driver's group table. It may wait for the kernel's RTNL lock, so use it inside a Child.
std::vector<IpoibInterface> read_ipoib_interfaces(const std::string& sys_root);
// Adds the MTU, and how often the interface has lost its carrier.
void read_ipoib_details(const std::string& sys_root, IpoibInterface& interface);

// Sets each interface's device and port.
void match_interfaces_to_ports(Snapshot& snapshot);

// Returns whether the driver's debugfs table has a complete entry for `group`, or nothing if the
// table's layout is unknown.
std::optional<bool> table_has_joined(std::string_view table, const Gid& group);

}  // namespace stepmortem
