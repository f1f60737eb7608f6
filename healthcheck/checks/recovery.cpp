#include "healthcheck/checks/recovery.h"

#include "common/fabric/ethernet.h"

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

bool shows_port_healthy(const Port& port, FaultType fault) {
  if (port.state != PortState::kActive) return false;
  if (fault == FaultType::kDegraded) return port.rate_gbps.has_value();
  if (fault == FaultType::kErrors) return !port.counters.empty();
  if (fault == FaultType::kNoAddress) return port.ethernet && port.ethernet->has_address == true;
  if (fault == FaultType::kLowMtu) return rdma_mtu_of(port).has_value();
  // A fault that only a later release knows is never taken to be over.
  return fault == FaultType::kDown || fault == FaultType::kMissing || fault == FaultType::kNoSm ||
         fault == FaultType::kFlapping;
}

bool shows_adapter_healthy(const Observation& seen, const Adapter& adapter, FaultType fault) {
  if (fault == FaultType::kFatal) return seen.logs.were_read && has_active_port(adapter);
  if (fault == FaultType::kPcieSlow) return adapter.pcie.has_value();
  if (fault == FaultType::kNoVerbs)
    return has_active_port(adapter) && adapter.verbs_problem.empty();
  return (fault == FaultType::kHung || fault == FaultType::kMissing) && has_active_port(adapter);
}

}  // namespace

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
  if (const Port* port = find_port(seen.fabric, name)) return shows_port_healthy(*port, fault);
  // The drain was a mistake if the device is present and has no port of the fabric. Release 0.1.0
  // drained for the ports of NVLink bridges, for example.
  return adapter->purpose != Purpose::kFabric && adapter->reading == Reading::kDone &&
         input.config.ports.count(name) == 0;
}

}  // namespace stepmortem
