// Reads the state of the Lustre client and of LNet, under SysRoot.
#pragma once

#include <vector>

#include "common/config/config.h"
#include "common/findings/finding.h"

namespace stepmortem {

// Returns whether Lustre or LNet is loaded. It cannot block.
bool has_lustre(const Config& config);

// Returns Lustre's present faults: lustre.lbug, lustre.unhealthy, lnet.interface_down, and for each
// server lustre.connection_lost or lustre.evicted. Only lustre.lbug is more than a warning. These
// files take Lustre's locks, which an LBUG may hold for ever, so call it in a Child.
std::vector<Finding> read_lustre_state(const Config& config);

// Reads only the catastrophe flag, which takes no lock, and so needs no Child. The flag stays set
// until the next boot. It can only be read if debugfs is mounted.
std::optional<Finding> read_lustre_catastrophe(const Config& config);

}  // namespace stepmortem
