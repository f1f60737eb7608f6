#include "healthcheck/learn/learn.h"

#include <algorithm>

#include "common/fabric/ethernet.h"
#include "healthcheck/checks/checks.h"
#include "healthcheck/learn/follow_cards.h"

namespace stepmortem {
namespace {

void learn_port(const Adapter& adapter, const Port& port, LearnedPort& learned) {
  if (!port.link_layer.empty()) learned.link_layer = port.link_layer;
  if (!adapter.pci_address.empty()) learned.pci_address = adapter.pci_address;
  learned.best_rate_gbps = std::max(learned.best_rate_gbps, port.rate_gbps);
  if (port.peer) learned.peer = SwitchPort{port.peer->guid, port.peer->name, port.peer->port};
  if (!adapter.node_guid.empty()) learned.node_guid = adapter.node_guid;
  if (!port.ethernet) return;
  learned.had_address = learned.had_address || port.ethernet->has_address == true;
  // This is never unlearned, because a port that the host has brought back gets its standby
  // interface only a moment later.
  learned.has_standby = learned.has_standby || port.ethernet->has_standby;
  learned.best_rdma_mtu = std::max(learned.best_rdma_mtu, rdma_mtu_of(port));
}

void learn_membership(const IpoibInterface& interface, SavedState& saved) {
  if (!is_seen_joined(interface)) return;
  saved.seen_well.insert(interface.name);
  const auto port = saved.ports.find(port_name(interface.device, interface.port));
  if (port != saved.ports.end()) port->second.joined_groups.insert(interface.group);
}

}  // namespace

void learn_ports(const Config& config, const Observation& seen, SavedState& saved) {
  follow_cards(config, seen.fabric, saved);
  for (const auto& [adapter, port] : ports_in_use(config, seen.fabric)) {
    if (port->state != PortState::kActive) continue;
    learn_port(*adapter, *port, saved.ports[port_name(*port)]);
    saved.seen_well.insert(port_name(*port));
    if (port->ethernet && port->ethernet->has_address == true)
      saved.seen_addressed.insert(port_name(*port));
  }
  for (const auto& interface : seen.fabric.interfaces) learn_membership(interface, saved);
}

void remember_readings(const Config& config, const Observation& seen, SavedState& saved) {
  const CheckInput input{config, seen, saved};
  for (const auto& [adapter, port] : ports_in_use(config, seen.fabric)) {
    if (port->state == PortState::kUnknown) continue;
    for (auto& link : links_of(input, *port)) saved.readings[link.key] = std::move(link.now);
  }
  std::map<std::string, TrafficReading> traffic;
  for (const auto& interface : seen.fabric.interfaces) {
    if (!interface.traffic.empty()) traffic[interface.name] = follow_traffic(input, interface);
  }
  saved.traffic = std::move(traffic);
}

std::vector<std::string> forget_ports(const std::string& name, SavedState& saved) {
  std::vector<std::string> dropped;
  for (const auto& [port, learned] : saved.ports) {
    if (name == "all" || port == name || starts_with(port, name + ":")) dropped.push_back(port);
  }
  for (const auto& port : dropped) {
    saved.ports.erase(port);
    saved.readings.erase(port);
  }
  return dropped;
}

bool forget_logged_fault(const std::string& kind, SavedState& saved) {
  const auto is_it = [&](const Finding& one) {
    return one.fault == FaultType::kLogged && one.kind == kind;
  };
  const bool was_open =
      any_of(saved.logs.open_faults, is_it) || any_of(saved.logs_only_checked.open_faults, is_it);
  for (auto* logs : {&saved.logs, &saved.logs_only_checked}) erase_if(logs->open_faults, is_it);
  return was_open;
}

std::string describe_ports_as_config(const Config& config, const Snapshot& fabric) {
  const Observation seen{{}, fabric};
  SavedState saved;
  learn_ports(config, seen, saved);
  std::string text;
  for (const auto& adapter : fabric.adapters) {
    if (adapter.reading == Reading::kDone) continue;
    text += format("# Reading {} {}.\n", printable(adapter.name), name_of(adapter.reading));
  }
  for (const auto& [adapter, port] : ports_in_use(config, fabric)) {
    const auto name = printable(port_name(*port));
    if (port->state != PortState::kActive) {
      text += format("# {} is {}, so it is not expected.\n", name, name_of(port->state));
    } else if (is_optional_port({config, seen, saved}, port_name(*port))) {
      text += format("# {} is Ethernet, and does not seem to be the jobs' fabric.\n", name);
    } else {
      text += format("Port={}{}\n", name,
                     port->rate_gbps ? format(" Rate={:g}", *port->rate_gbps) : "");
    }
  }
  return text.empty() ? "# This node has no RDMA ports.\n" : text;
}

}  // namespace stepmortem
