// Finds out which adapters a node has, where they sit and what they are for.
#pragma once

#include <vector>

#include "common/base/result.h"
#include "common/fabric/boot_notes.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Returns the adapters' names, PCI functions and verbs devices, without the ports. It asks nothing
// of the drivers, so even an adapter that hangs is known by its address.
Result<std::vector<Adapter>> list_adapters(const std::string& sys_root);

// This can block in firmware, so use it inside a Child. `all` comes from list_adapters.
Purpose read_purpose(const std::string& sys_root, const Adapter& adapter,
                     const std::vector<Adapter>& all, const BootNotes& notes);

// Only some functions of an NVLink bridge say what they are. This marks the rest.
void spread_purpose_over_slots(std::vector<Adapter>& adapters);

}  // namespace stepmortem
