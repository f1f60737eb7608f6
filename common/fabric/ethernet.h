// Reads the network interface under a RoCE port: its address, MTU, counters and bond.
#pragma once

#include <string>

#include "common/fabric/snapshot.h"

namespace stepmortem {

// Sets `port.ethernet` and adds to `port.counters`. What a driver lacks is left out. It may wait
// for the kernel's RTNL lock, so use it inside a Child.
void read_ethernet_link(const std::string& sys_root, bool with_ethtool, Port& port);

// Merges what read_ethernet_link has `found` into what the adapter itself reports for `port`.
void merge_ethernet_link(const Port& found, Port& port);

// Returns the largest RDMA MTU that fits into the interface's MTU together with RoCE's headers.
std::optional<int> rdma_mtu_of(const Port& port);

}  // namespace stepmortem
