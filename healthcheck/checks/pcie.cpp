#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {

void check_pcie(const Evidence& evidence, std::vector<Finding>& findings) {
  const Adapter* judged = nullptr;
  for (const auto& [adapter, port] : ports_in_use(evidence.config, evidence.seen.fabric)) {
    // An idle adapter may slow its link to save power.
    if (port->state != PortState::kActive || adapter == judged) continue;
    judged = adapter;
    if (!adapter->pcie || !adapter->pcie_possible) continue;
    const PcieLink& link = *adapter->pcie;
    const PcieLink& possible = *adapter->pcie_possible;
    if (link.gigatransfers >= possible.gigatransfers && link.lanes >= possible.lanes) continue;
    Finding& finding = findings.emplace_back(
        kind::kHcaPcie, Severity::kWarn, Blame::kNode,
        format("{} PCIe slow: trained at {:g} GT/s x{}, and both ends support {:g} GT/s x{}",
               adapter->name, link.gigatransfers, link.lanes, possible.gigatransfers,
               possible.lanes),
        "Reseat the card or its riser, and check the slot's settings in the BIOS.");
    finding.fields["device"] = adapter->name;
    put(finding.fields, "pci_address", adapter->pci_address);
  }
}

}  // namespace stepmortem
