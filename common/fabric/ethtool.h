// Reads the statistics that `ethtool -S` shows, which sysfs does not have.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/fabric/snapshot.h"

namespace stepmortem {

// Returns those of `wanted` that the interface's driver has. The driver gathers all of them under
// the kernel's RTNL lock, and may ask its firmware, so use it seldom and inside a Child.
Counters read_ethtool_statistics(const std::string& interface,
                                 const std::vector<std::string_view>& wanted);

}  // namespace stepmortem
