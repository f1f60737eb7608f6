// Finds PCIe links that have trained below what both of their ends support.
#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

Finding slow_link(const Adapter& adapter, const std::string& bridge, const PcieLink& link,
                  const PcieLink& possible) {
  Finding finding(kind::kHcaPcie, adapter.name, FaultType::kPcieSlow,
                  format("{}trained at {:g} GT/s x{}, and both ends support {:g} GT/s x{}",
                         bridge.empty() ? "" : format("the link above {} ", bridge),
                         link.gigatransfers, link.lanes, possible.gigatransfers, possible.lanes),
                  "Reseat the card or its riser, and check the slot's settings in the BIOS.");
  finding.fields["device"] = adapter.name;
  put(finding.fields, "pci_address", adapter.pci_address);
  put(finding.fields, "bridge", bridge);
  return finding;
}

}  // namespace

void check_pcie(const CheckInput& input, std::vector<Finding>& findings) {
  const Adapter* judged = nullptr;
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    // An idle adapter may slow its link to save power.
    if (port->state != PortState::kActive || std::exchange(judged, adapter) == adapter) continue;
    const auto& link = adapter->pcie;
    const auto& possible = adapter->pcie_possible;
    if (const auto& above = adapter->pcie_bottleneck) {
      findings.push_back(slow_link(*adapter, above->bridge, above->link, above->possible));
    } else if (link && possible &&
               (link->gigatransfers < possible->gigatransfers || link->lanes < possible->lanes)) {
      findings.push_back(slow_link(*adapter, "", *link, *possible));
    }
  }
}

}  // namespace stepmortem
