#include "healthcheck/checks/recovery.h"

#include "common/fabric/ethernet.h"
#include "common/fabric/subnet.h"

namespace stepmortem {
namespace {

// The source that denied membership must now confirm it, or the subnet administrator must.
bool shows_joined(const CheckInput& input, const Reason& reason) {
  const Snapshot& fabric = input.seen.fabric;
  const IpoibInterface* interface = find_interface(fabric, reason.object);
  if (!interface || !is_seen_joined(*interface)) return false;
  const Port* port = find_port(fabric, port_name(interface->device, interface->port));
  if (!port || port->state != PortState::kActive) return false;
  if (interface->administrator == Administrator::kMember) return true;
  const auto source = source_in(reason);
  if (source == MembershipSource::kCarrier) return interface->carrier == true;
  if (source == MembershipSource::kDriver) return interface->in_driver_table == true;
  if (source == MembershipSource::kDrops)
    return interface->in_driver_table == true || follow_traffic(input, *interface).has_flowed;
  return reason.fault == FaultType::kNoGroup && interface->administrator != Administrator::kSilent;
}

bool has_active_port(const Adapter& adapter) {
  return any_of(adapter.ports, [](const Port& port) { return port.state == PortState::kActive; });
}

// This is the test for recovery if the log did not show which adapter had failed.
bool any_adapter_has_a_link(const Snapshot& fabric) {
  return any_of(all_ports(fabric), [](const Port* port) {
    return port->state == PortState::kActive && port->link_layer != kUnknownLinkLayer;
  });
}

bool is_a_whole_bond(const Port& port) {
  return is_bond(port) &&
         all_of(port.ethernet->legs, [](const BondLeg& leg) { return leg.has_link == true; });
}

// The reason's object is a device, one of its ports, or the PCI address of a lost card.
const Adapter* find_adapter_of(const CheckInput& input, const Reason& reason) {
  const Snapshot& fabric = input.seen.fabric;
  const Adapter* named = find_adapter(fabric, device_of(reason.object));
  const auto marked = pci_address_in(reason);
  if (named && (marked.empty() || marked == named->pci_address)) return named;
  const std::string& address = marked.empty() ? reason.object : marked;
  for (const auto& [port, learned] : input.saved.ports) {
    if (learned.former_address == address) return find_adapter(fabric, device_of(port));
  }
  for (const auto& adapter : fabric.adapters) {
    if (adapter.pci_address == address && adapter.purpose != Purpose::kPlanes) return &adapter;
  }
  // A RoCE bond sits on its card's first function, and has taken the place of the second too.
  return first_of(fabric.adapters, [&](const Adapter& adapter) {
    return !marked.empty() && pci_slot(adapter.pci_address) == pci_slot(marked) &&
           any_of(adapter.ports, is_a_whole_bond);
  });
}

// A node that has rebooted meanwhile, or has moved to a switch with an M_Key, knows of no uplink.
// An answer from the subnet administrator then shows that it is no longer cut off.
bool shows_an_uplink(const Snapshot& fabric, const Port& port) {
  const Leaf* leaf =
      first_of(fabric.leaves, [&](auto& one) { return one.port == port_name(port); });
  return leaf && leaf->uplinks > 0 ? leaf->state == Uplinks::kSomeActive
                                   : port.reached_administrator;
}

bool shows_port_healthy(const Snapshot& fabric, const Port& port, FaultType fault) {
  if (port.state != PortState::kActive) return false;
  if (fault == FaultType::kNoUplink) return shows_an_uplink(fabric, port);
  if (fault == FaultType::kLimited) return port.full_pkeys.has_value();
  if (fault == FaultType::kGidMoved) return port.ethernet && port.ethernet->gid_index;
  if (fault == FaultType::kDegraded) return port.rate_gbps.has_value();
  if (fault == FaultType::kErrors || fault == FaultType::kSaturated) return !port.counters.empty();
  if (fault == FaultType::kNoAddress) return port.ethernet && port.ethernet->has_address == true;
  if (fault == FaultType::kLowMtu) return rdma_mtu_of(port).has_value();
  // A fault that only a later release knows is never taken to be over.
  return fault == FaultType::kDown || fault == FaultType::kMissing || fault == FaultType::kNoSm ||
         fault == FaultType::kFlapping;
}

bool shows_adapter_healthy(const Observation& seen, const Adapter& adapter, FaultType fault) {
  if (fault == FaultType::kFatal) return seen.logs.were_read && has_active_port(adapter);
  if (fault == FaultType::kPcieSlow) return adapter.pcie.has_value();
  if (fault == FaultType::kNoDevice) return adapter.reading == Reading::kDone;
  if (fault == FaultType::kNoVerbs)
    return has_active_port(adapter) && adapter.verbs_problem.empty();
  return (fault == FaultType::kHung || fault == FaultType::kMissing) && has_active_port(adapter);
}

std::vector<const Port*> ports_named_in(const CheckInput& input, const Reason& reason) {
  const Snapshot& fabric = input.seen.fabric;
  const IpoibInterface* interface = find_interface(fabric, reason.object);
  const Adapter* adapter =
      interface ? find_adapter(fabric, interface->device) : find_adapter_of(input, reason);
  if (!adapter) return {};
  const int number = interface ? interface->port : number_of(reason.object);
  auto ports = pointers_to(adapter->ports);
  erase_if(ports, [&](const Port* port) {
    return port->state != PortState::kActive || (number != 0 && port->number != number);
  });
  return ports;
}

// Where the switch has never answered, as with an M_Key or on RoCE, no answer can be waited for.
bool lacks_an_answer(const CheckInput& input, const Port& port) {
  const bool has_answer = port.reached_administrator || (port.peer && !port.peer->counters.empty());
  return !has_answer && input.config.switch_queries && takes_datagrams(input.config, port) &&
         known_switch(input, port);
}

}  // namespace

std::string awaited_proof(const CheckInput& input, const Reason& reason) {
  for (const Port* port : ports_named_in(input, reason)) {
    if (lacks_an_answer(input, *port)) {
      return format("{} must pass a packet, and neither {} nor the subnet administrator answers",
                    port_name(*port), switch_name(*known_switch(input, *port)));
    }
    if (has_new_link_errors(input, *port))
      return format("{} must stay free of link errors, and has new ones", port_name(*port));
  }
  return "";
}

bool shows_healthy(const CheckInput& input, const Reason& reason) {
  const Observation& seen = input.seen;
  const FaultType fault = reason.fault;
  if (fault == FaultType::kOrphaned) return seen.orphans && seen.orphans->empty();
  if (fault == FaultType::kLogged || fault == FaultType::kLbug)
    return seen.logs.were_read && !names_boot(reason, seen.logs.reading.cursor.boot);
  if (fault == FaultType::kFatal && reason.object == kSomeAdapter)
    return seen.logs.were_read && any_adapter_has_a_link(seen.fabric);
  if (fault == FaultType::kNotJoined || fault == FaultType::kNoGroup ||
      fault == FaultType::kSmSilent)
    return shows_joined(input, reason);

  const Adapter* adapter = find_adapter_of(input, reason);
  if (!adapter) return false;
  const int number = number_of(reason.object);
  if (number == 0) return shows_adapter_healthy(seen, *adapter, fault);
  const auto name = port_name(adapter->name, number);
  if (const Port* port = find_port(seen.fabric, name))
    return shows_port_healthy(seen.fabric, *port, fault);
  // The drain was a mistake if the device is present and has no port of the fabric. Release 0.1.0
  // drained for the ports of NVLink bridges, for example.
  return adapter->purpose != Purpose::kFabric && adapter->reading == Reading::kDone &&
         input.config.ports.count(name) == 0;
}

}  // namespace stepmortem
