#include "common/fabric/snapshot_json.h"

namespace stepmortem {
namespace {

void put_link(Json& json, const char* key, const std::optional<PcieLink>& link) {
  if (link) json[key] = {{"gigatransfers", link->gigatransfers}, {"lanes", link->lanes}};
}

std::optional<PcieLink> link_from_json(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  return PcieLink{number_at(json, "gigatransfers").value_or(0), int_at(json, "lanes").value_or(0)};
}

Json adapter_to_json(const Adapter& adapter) {
  Json json = {{"name", adapter.name}, {"reading", name_of(adapter.reading)}};
  put(json, "firmware", adapter.firmware);
  put(json, "board", adapter.board);
  put(json, "pci_address", adapter.pci_address);
  if (adapter.virtual_function) json["virtual_function"] = true;
  put_link(json, "pcie", adapter.pcie);
  put_link(json, "pcie_possible", adapter.pcie_possible);
  Json& ports = json["ports"] = Json::array();
  for (const auto& port : adapter.ports) ports.push_back(to_json(port));
  return json;
}

Port port_from_json(const Json& json) {
  Port port;
  port.device = text_at(json, "device");
  port.number = int_at(json, "port").value_or(0);
  port.source = text_at(json, "source");
  port.state = port_state_named(text_at(json, "state"));
  port.physical_state = text_at(json, "physical_state");
  port.link_layer = text_at(json, "link_layer");
  port.rate_gbps = number_at(json, "rate_gbps");
  port.lanes = int_at(json, "lanes");
  port.max_mtu = int_at(json, "max_mtu");
  port.lid = int_at(json, "lid");
  port.sm_lid = int_at(json, "sm_lid");
  port.sm_service_level = int_at(json, "sm_service_level").value_or(0);
  port.needs_global_route = flag_at(json, "needs_global_route").value_or(false);
  port.gid = text_at(json, "gid");
  port.counters = counters_from_json(object_at(json, "counters"));
  port.peer = switch_port_from_json(member(json, "switch"));
  return port;
}

Adapter adapter_from_json(const Json& json) {
  Adapter adapter;
  adapter.name = text_at(json, "name");
  adapter.reading = reading_named(text_at(json, "reading"));
  adapter.firmware = text_at(json, "firmware");
  adapter.board = text_at(json, "board");
  adapter.pci_address = text_at(json, "pci_address");
  adapter.virtual_function = flag_at(json, "virtual_function").value_or(false);
  adapter.pcie = link_from_json(member(json, "pcie"));
  adapter.pcie_possible = link_from_json(member(json, "pcie_possible"));
  for (const auto& port : array_at(json, "ports")) adapter.ports.push_back(port_from_json(port));
  return adapter;
}

IpoibInterface interface_from_json(const Json& json) {
  IpoibInterface interface;
  interface.name = text_at(json, "name");
  interface.device = text_at(json, "device");
  interface.port = int_at(json, "port").value_or(0);
  interface.port_gid = text_at(json, "port_gid");
  interface.group = text_at(json, "mgid");
  interface.bond = text_at(json, "bond");
  interface.bond_active_slave = text_at(json, "bond_active_slave");
  interface.up = flag_at(json, "up").value_or(false);
  interface.carrier = flag_at(json, "carrier");
  interface.in_driver_table = flag_at(json, "in_driver_table");
  interface.administrator = administrator_named(text_at(json, "administrator"));
  interface.group_mtu = int_at(json, "group_mtu");
  interface.group_rate_gbps = number_at(json, "group_rate_gbps");
  return interface;
}

}  // namespace

Json to_json(const SwitchPort& peer) {
  return {
      {"guid", peer.guid}, {"name", peer.name}, {"port", peer.port}, {"counters", peer.counters}};
}

Json to_json(const Port& port) {
  Json json = {{"device", port.device}, {"port", port.number}, {"state", name_of(port.state)}};
  put(json, "source", port.source);
  put(json, "physical_state", port.physical_state);
  put(json, "link_layer", port.link_layer);
  put(json, "rate_gbps", port.rate_gbps);
  put(json, "lanes", port.lanes);
  put(json, "max_mtu", port.max_mtu);
  put(json, "lid", port.lid);
  put(json, "sm_lid", port.sm_lid);
  if (port.sm_service_level != 0) json["sm_service_level"] = port.sm_service_level;
  if (port.needs_global_route) json["needs_global_route"] = true;
  put(json, "gid", port.gid);
  json["counters"] = port.counters;
  if (port.peer) json["switch"] = to_json(*port.peer);
  return json;
}

Json to_json(const IpoibInterface& interface) {
  Json json = {{"name", interface.name},
               {"up", interface.up},
               {"port", interface.port},
               {"administrator", name_of(interface.administrator)}};
  put(json, "device", interface.device);
  put(json, "port_gid", interface.port_gid);
  put(json, "mgid", interface.group);
  put(json, "bond", interface.bond);
  put(json, "bond_active_slave", interface.bond_active_slave);
  put(json, "carrier", interface.carrier);
  put(json, "in_driver_table", interface.in_driver_table);
  put(json, "group_mtu", interface.group_mtu);
  put(json, "group_rate_gbps", interface.group_rate_gbps);
  return json;
}

Json to_json(const Snapshot& snapshot) {
  Json json = {{"time_us", snapshot.time.count()}, {"uptime_us", snapshot.uptime.count()}};
  Json& adapters = json["adapters"] = Json::array();
  for (const auto& adapter : snapshot.adapters) adapters.push_back(adapter_to_json(adapter));
  Json& interfaces = json["interfaces"] = Json::array();
  for (const auto& interface : snapshot.interfaces) interfaces.push_back(to_json(interface));
  if (!snapshot.problems.empty()) json["problems"] = snapshot.problems;
  return json;
}

Counters counters_from_json(const Json& json) {
  Counters counters;
  for (const auto& item : json.items()) {
    if (!item.value().is_number_integer()) continue;
    const auto value = item.value().get<std::int64_t>();
    if (value >= 0) counters.emplace_hint(counters.end(), item.key(), value);
  }
  return counters;
}

std::optional<SwitchPort> switch_port_from_json(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  return SwitchPort{text_at(json, "guid"), text_at(json, "name"), int_at(json, "port").value_or(0),
                    counters_from_json(object_at(json, "counters"))};
}

Snapshot snapshot_from_json(const Json& json) {
  Snapshot snapshot;
  snapshot.time = clock_at(json, "time_us").value_or(Duration());
  snapshot.uptime = clock_at(json, "uptime_us").value_or(Duration());
  for (const auto& adapter : array_at(json, "adapters")) {
    snapshot.adapters.push_back(adapter_from_json(adapter));
  }
  for (const auto& interface : array_at(json, "interfaces")) {
    snapshot.interfaces.push_back(interface_from_json(interface));
  }
  snapshot.problems = texts_at(json, "problems");
  return snapshot;
}

}  // namespace stepmortem
