#include "common/fabric/snapshot.h"

#include "common/base/ranges.h"

namespace stepmortem {

std::string port_name(std::string_view device, int number) {
  return format("{}:{}", device, number);
}

std::string port_name(const Port& port) {
  return port_name(port.device, port.number);
}

std::string device_of(std::string_view port) {
  return std::string(port.substr(0, port.rfind(':')));
}

int number_of(std::string_view port) {
  return parse_integer<int>(port.substr(port.rfind(':') + 1)).value_or(0);
}

std::string_view pci_slot(std::string_view address) {
  return address.substr(0, address.rfind('.'));
}

bool is_driven_by(const Adapter& adapter, std::string_view family) {
  return starts_with(adapter.driver.empty() ? adapter.name : adapter.driver, family);
}

bool is_for_guests(const Adapter& adapter, const Snapshot& snapshot) {
  return adapter.virtual_function &&
         any_of(snapshot.adapters, [](const Adapter& other) { return !other.virtual_function; });
}

bool is_bond(const Port& port) {
  return port.ethernet && !port.ethernet->legs.empty();
}

bool is_held_down(const Port& port) {
  return port.state == PortState::kDown && port.link_layer != kEthernet &&
         port.physical_state == "LinkUp";
}

bool has_lid(const Port& port) {
  constexpr int kFirstMulticastLid = 0xc000;
  const int lid = port.lid.value_or(0);
  return lid > 0 && lid < kFirstMulticastLid;
}

// Omni-Path calls itself InfiniBand.
bool is_omni_path(const Port& port) {
  return starts_with(port.device, "hfi") || starts_with(port.device, "opa");
}

bool is_on_port(const IpoibInterface& interface, const Port& port) {
  return interface.device == port.device && interface.port == port.number;
}

std::optional<std::string> addressed_interface(const Snapshot& snapshot, const Port& port) {
  if (port.ethernet && port.ethernet->has_address == true) return port.ethernet->interface;
  const auto* found = first_of(snapshot.interfaces, [&](const IpoibInterface& one) {
    return is_on_port(one, port) && one.has_address == true;
  });
  return found ? std::optional(found->name) : std::nullopt;
}

std::set<std::string> switch_guids_of(const Snapshot& snapshot) {
  std::set<std::string> guids;
  for (const Port* port : all_ports(snapshot)) {
    if (port->peer) guids.insert(port->peer->guid);
  }
  return guids;
}

const Adapter* find_adapter(const Snapshot& snapshot, std::string_view name) {
  return first_of(snapshot.adapters, [&](const Adapter& one) { return one.name == name; });
}

const Port* find_port(const Snapshot& snapshot, std::string_view name) {
  const Adapter* adapter = find_adapter(snapshot, device_of(name));
  if (!adapter) return nullptr;
  return first_of(adapter->ports, [&](const Port& one) { return port_name(one) == name; });
}

const IpoibInterface* find_interface(const Snapshot& snapshot, std::string_view name) {
  return first_of(snapshot.interfaces, [&](const auto& one) { return one.name == name; });
}

}  // namespace stepmortem
