// Lists the node's fabric adapters and GPUs as the PCI bus shows them, with or without a driver.
#pragma once

#include "common/fabric/boot_notes.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Returns nothing if sysfs has no PCI bus. It reads the devices' configuration space, so use it
// inside a Child.
std::optional<std::vector<PciCard>> read_pci_cards(const std::string& sys_root,
                                                   const BootNotes& notes);

}  // namespace stepmortem
