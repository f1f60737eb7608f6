// Finds expected ports that are down, missing or without a subnet manager.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"
#include "healthcheck/drain/reason.h"

namespace stepmortem {
namespace {

// On a RoCE node, a VPI card may have a spare port that was left in InfiniBand mode.
bool is_roce_node(const CheckInput& input, std::size_t infiniband_ports) {
  const Snapshot& fabric = input.seen.fabric;
  std::size_t working = 0;
  for (const auto& [adapter, port] : ports_in_use(input.config, fabric)) {
    working += port->link_layer == kEthernet && port->state == PortState::kActive &&
               !(port->ethernet && port->ethernet->has_standby);
  }
  const auto has_address = [](const IpoibInterface& one) { return one.has_address == true; };
  return working >= infiniband_ports && !any_of(fabric.interfaces, has_address);
}

// A port that was never seen active is no fault, unless no InfiniBand port of the node works.
std::vector<const Port*> infiniband_ports_if_none_works(const CheckInput& input) {
  const Snapshot& fabric = input.seen.fabric;
  const auto is_unread = [](const Adapter& adapter) { return adapter.reading != Reading::kDone; };
  if (any_of(fabric.adapters, is_unread)) return {};
  std::vector<const Port*> ports;
  for (const auto& [adapter, port] : ports_in_use(input.config, fabric)) {
    if (port->link_layer != kInfiniBand) continue;
    if (port->state == PortState::kActive || port->state == PortState::kUnknown) return {};
    ports.push_back(port);
  }
  if (is_roce_node(input, ports.size())) return {};
  // If some of the ports have a cable, the others are taken for spare ones.
  const auto is_down = [](const Port* port) { return port->state == PortState::kDown; };
  if (!all_of(ports, is_down)) erase_if(ports, is_down);
  return ports;
}

std::set<std::string> ports_to_judge(const CheckInput& input) {
  auto names = expected_ports(input);
  const auto idle = infiniband_ports_if_none_works(input);
  const auto is_expected = [&](const Port* port) { return names.count(port_name(*port)) > 0; };
  if (any_of(idle, is_expected)) return names;
  for (const Port* port : idle) names.insert(port_name(*port));
  return names;
}

Finding lost_port(const CheckInput& input, const Port& gone) {
  Finding finding = missing_port(gone, known_switch(input, gone));
  const auto entry = input.saved.ports.find(port_name(gone));
  if (entry == input.saved.ports.end() || entry->second.pci_address.empty()) return finding;
  const LearnedPort& learned = entry->second;
  finding.fields["pci_address"] = learned.pci_address;
  if (learned.former_name.empty()) {
    finding.detail += pci_tag(learned.pci_address);
    return finding;
  }
  finding.fields["former_name"] = learned.former_name;
  finding.object = learned.pci_address;
  finding.detail = format(
      "the card at this PCI address is gone; its port was {}, a name that another card has now{}",
      learned.former_name, learned.peer ? "; was on " + describe(*learned.peer) : "");
  return finding;
}

}  // namespace

void advise_on_link_layer(const CheckInput& input, const Adapter& adapter, const Port& port,
                          Finding& finding) {
  if (port.link_layer != kEthernet) return;
  const auto learned = input.saved.ports.find(port_name(port));
  const auto is_like_and_infiniband = [&](const auto& other) {
    return other.first->board == adapter.board && other.second->link_layer == kInfiniBand &&
           other.second->state == PortState::kActive;
  };
  const bool seems_meant_for_infiniband =
      learned != input.saved.ports.end()
          ? learned->second.link_layer == kInfiniBand
          : !(port.ethernet && port.ethernet->has_address == true) &&
                any_of(ports_in_use(input.config, input.seen.fabric), is_like_and_infiniband);
  if (seems_meant_for_infiniband) {
    finding.next =
        "The port is in Ethernet mode. If it is cabled to InfiniBand, set its LINK_TYPE to IB with "
        "mlxconfig or mstconfig, and reboot.";
  }
}

void check_links(const CheckInput& input, std::vector<Finding>& findings) {
  const Snapshot& fabric = input.seen.fabric;
  for (const auto& name : ports_to_judge(input)) {
    if (const Port* port = find_port(fabric, name)) {
      auto finding = judge_link(*port, known_switch(input, *port));
      if (!finding) continue;
      advise_on_link_layer(input, *find_adapter(fabric, port->device), *port, *finding);
      findings.push_back(std::move(*finding));
      continue;
    }
    const Port gone{device_of(name), number_of(name)};
    const Adapter* adapter = find_adapter(fabric, gone.device);
    const bool was_read = adapter ? adapter->reading == Reading::kDone
                                  : !fabric.adapters.empty() || fabric.problems.empty();
    if (was_read) findings.push_back(lost_port(input, gone));
  }
}

}  // namespace stepmortem
