// Finds adapters that hang, that jobs cannot open through libibverbs, or that have no RDMA device.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// An adapter is retired if none of its ports is expected, and either the admin ignores one of them
// or the adapter is not part of the fabric.
bool is_retired(const CheckInput& input, const Adapter& adapter) {
  const auto expected = expected_ports(input);
  const auto is_its_port = [&](const std::string& name) { return device_of(name) == adapter.name; };
  const auto& configured = input.config.ports;
  return !any_of(expected, is_its_port) &&
         (adapter.purpose != Purpose::kFabric ||
          any_of(configured, [&](const auto& entry) { return is_its_port(entry.first); }));
}

Finding closed_to_verbs(const Adapter& adapter) {
  Finding finding(kind::kHcaNoVerbs, adapter.name, FaultType::kNoVerbs,
                  "jobs cannot use it for RDMA, as " + adapter.verbs_problem,
                  format("Run ibv_devinfo -d {}. Check that ib_uverbs is loaded, and that "
                         "rdma-core has a provider for this adapter.",
                         adapter.name));
  finding.fields["device"] = adapter.name;
  return finding;
}

// A card that is bound to one of these drivers is kept for a virtual machine.
bool is_lent_out(const PciCard& card) {
  return card.virtual_function || contains(card.driver, "vfio") || card.driver == "pci-stub";
}

Finding card_without_device(const PciCard& card) {
  Finding finding(
      kind::kHcaNoDevice, card.address, FaultType::kNoDevice,
      format("this adapter ({}) is on the PCI bus, but has no RDMA device; {}", card.model,
             card.driver.empty() ? "no driver has taken it" : "its driver is " + card.driver),
      format("Look for {} in dmesg. Check that the driver's RDMA module is loaded, and "
             "that the firmware starts.",
             card.address));
  finding.fields["pci_address"] = card.address;
  return finding;
}

}  // namespace

void check_cards(const CheckInput& input, std::vector<Finding>& findings) {
  const Snapshot& fabric = input.seen.fabric;
  if (!fabric.cards) return;
  for (const auto& card : *fabric.cards) {
    // A RoCE bond has one device for both functions of its card.
    const auto stands_for_it = [&](const Adapter& adapter) {
      return adapter.pci_address == card.address ||
             (pci_slot(adapter.pci_address) == pci_slot(card.address) &&
              any_of(adapter.ports, is_bond));
    };
    const auto names_it = [&](auto& one) {
      return text_at(one.fields, "pci_address") == card.address;
    };
    if (!card.is_gpu && !card.has_rdma_device && !is_lent_out(card) &&
        !any_of(fabric.adapters, stands_for_it) && !any_of(findings, names_it)) {
      findings.push_back(card_without_device(card));
    }
  }
}

void check_adapters(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& adapter : input.seen.fabric.adapters) {
    if (adapter.reading == Reading::kHung && !is_retired(input, adapter))
      findings.push_back(hung_adapter(adapter));
  }
  const Adapter* judged = nullptr;
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive || std::exchange(judged, adapter) == adapter) continue;
    if (!adapter->verbs_problem.empty() && adapter->purpose == Purpose::kFabric)
      findings.push_back(closed_to_verbs(*adapter));
  }
}

}  // namespace stepmortem
