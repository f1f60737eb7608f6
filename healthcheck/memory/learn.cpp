#include "healthcheck/memory/learn.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

std::string_view pci_slot(std::string_view address) {
  return address.substr(0, address.rfind('.'));
}

// A rename keeps the PCI address. A RoCE bond takes the place of its functions, and gives it back.
bool stands_in_for(const Adapter& adapter, const Port& port, const std::string& old_name,
                   const LearnedPort& old) {
  if (port.state != PortState::kActive || port.link_layer != old.link_layer) return false;
  const bool addresses_known = !old.pci_address.empty() && !adapter.pci_address.empty();
  const bool bonded_or_unbonded = contains(adapter.name, "_bond") != contains(old_name, "_bond");
  if (port.link_layer == kEthernet && bonded_or_unbonded) {
    return !addresses_known || pci_slot(adapter.pci_address) == pci_slot(old.pci_address);
  }
  return addresses_known && adapter.pci_address == old.pci_address &&
         ends_with(old_name, format(":{}", port.number));
}

bool was_replaced(const std::string& name, const LearnedPort& old, const Snapshot& fabric) {
  if (find_adapter(fabric, name.substr(0, name.rfind(':')))) return false;
  for (const auto& adapter : fabric.adapters) {
    for (const auto& port : adapter.ports) {
      if (stands_in_for(adapter, port, name, old)) return true;
    }
  }
  return false;
}

void learn_port(const Adapter& adapter, const Port& port, LearnedPort& learned) {
  if (!port.link_layer.empty()) learned.link_layer = port.link_layer;
  if (!adapter.pci_address.empty()) learned.pci_address = adapter.pci_address;
  learned.best_rate_gbps = std::max(learned.best_rate_gbps, port.rate_gbps);
  if (port.peer) learned.peer = SwitchPort{port.peer->guid, port.peer->name, port.peer->port};
}

}  // namespace

void learn_ports(const Config& config, const Observation& seen, Memory& memory) {
  for (auto entry = memory.ports.begin(); entry != memory.ports.end();) {
    const bool replaced = was_replaced(entry->first, entry->second, seen.fabric);
    entry = replaced ? memory.ports.erase(entry) : std::next(entry);
  }
  for (const auto& [adapter, port] : ports_in_use(config, seen.fabric)) {
    if (port->state != PortState::kActive) continue;
    learn_port(*adapter, *port, memory.ports[port_name(*port)]);
    memory.seen_well.insert(port_name(*port));
  }
  for (const auto& interface : seen.fabric.interfaces) {
    if (is_seen_joined(interface)) memory.seen_well.insert(interface.name);
  }
}

void remember_readings(const Config& config, const Observation& seen, Memory& memory) {
  for (const auto& [adapter, port] : ports_in_use(config, seen.fabric)) {
    if (port->state == PortState::kUnknown) continue;
    auto flaps = recent_flaps({config, seen, memory}, *port);
    memory.readings[port_name(*port)] = {seen.at, port->state != PortState::kDown, port->counters,
                                         port->peer, std::move(flaps)};
  }
  if (seen.orphans) memory.orphans = *seen.orphans;
}

std::vector<std::string> forget_ports(const std::string& name, Memory& memory) {
  std::vector<std::string> dropped;
  for (const auto& [port, learned] : memory.ports) {
    if (name == "all" || port == name || starts_with(port, name + ":")) dropped.push_back(port);
  }
  for (const auto& port : dropped) {
    memory.ports.erase(port);
    memory.readings.erase(port);
  }
  return dropped;
}

std::string describe_ports_as_config(const Config& config, const Snapshot& fabric) {
  std::string text;
  for (const auto& adapter : fabric.adapters) {
    if (adapter.reading == Reading::kDone) continue;
    text += format("# Reading {} {}.\n", printable(adapter.name), name_of(adapter.reading));
  }
  for (const auto& [adapter, port] : ports_in_use(config, fabric)) {
    const auto name = printable(port_name(*port));
    if (port->state != PortState::kActive) {
      text += format("# {} is {}, so it is not expected.\n", name, name_of(port->state));
    } else {
      text += format("Port={}{}\n", name,
                     port->rate_gbps ? format(" Rate={:g}", *port->rate_gbps) : "");
    }
  }
  return text.empty() ? "# This node has no RDMA ports.\n" : text;
}

}  // namespace stepmortem
