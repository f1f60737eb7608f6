#include "common/fabric/ipoib.h"

#include <net/if.h>
#include <net/if_arp.h>

#include <set>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/counter_names.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

constexpr std::size_t kGroupTableLimit = std::size_t{1} << 20;
constexpr std::size_t kRouteTableLimit = std::size_t{8} << 20;

std::optional<bool> read_group_table(const std::string& sys_root, const std::string& interface,
                                     const Gid& group) {
  const auto path = format("{}/sys/kernel/debug/ipoib/{}_mcg", sys_root, interface);
  const auto table = read_file(path, kGroupTableLimit);
  return table ? table_has_joined(*table, group) : std::nullopt;
}

IpoibInterface read_interface(const std::string& sys_root, const std::string& directory) {
  const auto read = [&](const char* file) { return read_text(directory, file); };
  IpoibInterface interface;
  interface.name = base_name(directory);
  if (const auto gid = gid_in_hardware_address(read("address"))) {
    interface.port_gid = format_gid(*gid);
  }
  const auto devices = list_directory(directory + "/device/infiniband").value_or({});
  if (devices.size() == 1) {
    interface.device = devices[0];
    interface.port = parse_integer<std::uint8_t>(read("dev_port")).value_or(0) + 1;
  }

  // Carrier cannot be read while the interface is administratively down.
  const auto carrier = read("carrier");
  if (carrier == "0" || carrier == "1") interface.carrier = carrier == "1";
  const auto flags = parse_integer<unsigned>(read("flags"), 16);
  interface.up = flags ? (*flags & IFF_UP) != 0 : interface.carrier.has_value();

  if (const auto group = gid_in_hardware_address(read("broadcast"))) {
    interface.group = format_gid(*group);
    if (interface.up)
      interface.in_driver_table = read_group_table(sys_root, interface.name, *group);
  }
  if (interface.up && !interface.in_driver_table) {
    for (const char* counter : {"tx_dropped", "tx_packets", "rx_packets"})
      read_counter(directory + "/statistics", counter, interface.traffic);
  }
  return interface;
}

// An IPv4 address shows as a route, also while the interface has no carrier.
std::optional<std::set<std::string>> read_addressed_interfaces(const std::string& sys_root) {
  constexpr std::string_view kLinkScope = "20";
  const auto routes = read_file(sys_root + "/proc/net/route", kRouteTableLimit);
  const auto addresses = read_file(sys_root + "/proc/net/if_inet6", kRouteTableLimit);
  if (!routes && !addresses) return std::nullopt;
  std::set<std::string> names;
  const std::string ipv4 = routes.value_or("");
  for (const auto line : split(ipv4, '\n')) {
    if (const auto fields = words(line); !fields.empty()) names.emplace(fields[0]);
  }
  const std::string ipv6 = addresses.value_or("");
  for (const auto line : split(ipv6, '\n')) {
    // A line has the address, index, prefix length, scope, flags and name.
    const auto fields = words(line);
    if (fields.size() == 6 && fields[3] != kLinkScope) names.emplace(fields[5]);
  }
  return names;
}

void mark_addresses(const std::string& sys_root, std::vector<IpoibInterface>& interfaces) {
  const auto addressed = interfaces.empty() ? std::nullopt : read_addressed_interfaces(sys_root);
  if (!addressed) return;
  for (auto& interface : interfaces)
    interface.has_address = addressed->count(interface.name) + addressed->count(interface.bond) > 0;
}

void mark_slaves(const std::string& bond_directory, std::vector<IpoibInterface>& interfaces) {
  const auto slaves = read_attribute(bond_directory + "/bonding/slaves").value_or("");
  const auto active = read_attribute(bond_directory + "/bonding/active_slave").value_or("");
  for (const auto slave : words(slaves)) {
    for (auto& interface : interfaces) {
      if (interface.name != slave) continue;
      interface.bond = base_name(bond_directory);
      interface.bond_active_slave = active;
    }
  }
}

}  // namespace

std::vector<IpoibInterface> read_ipoib_interfaces(const std::string& sys_root) {
  const std::string net = sys_root + "/sys/class/net";
  std::vector<IpoibInterface> interfaces;
  std::vector<std::string> bonds;
  for (const auto& name : list_directory(net).value_or({})) {
    const auto directory = format("{}/{}", net, name);
    if (read_attribute(directory + "/type") != std::to_string(ARPHRD_INFINIBAND)) continue;
    // A bond borrows its slave's type and address, and joins nothing itself.
    if (path_exists(directory + "/bonding")) {
      bonds.push_back(directory);
    } else {
      interfaces.push_back(read_interface(sys_root, directory));
    }
  }
  for (const auto& bond : bonds) mark_slaves(bond, interfaces);
  mark_addresses(sys_root, interfaces);
  return interfaces;
}

void read_ipoib_details(const std::string& sys_root, IpoibInterface& interface) {
  if (!interface.up) return;
  const auto directory = interface_directory(sys_root, interface.name);
  interface.mtu = parse_integer<int>(read_text(directory, "mtu"));
  interface.carrier_downs = parse_integer<std::int64_t>(read_text(directory, kCarrierDowns));
}

void match_interfaces_to_ports(Snapshot& snapshot) {
  auto ports = all_ports(snapshot);
  erase_if(ports, [](const Port* port) { return port->link_layer == kEthernet; });
  const bool all_read =
      all_of(snapshot.adapters, [](auto& one) { return one.reading == Reading::kDone; });
  for (auto& interface : snapshot.interfaces) {
    const auto own = parse_gid(interface.port_gid);
    for (const Port* port : ports) {
      const auto gid = parse_gid(port->gid);
      const bool only_choice = all_read && ports.size() == 1 && interface.device.empty();
      if (own && gid ? !same_port_guid(*own, *gid) : !only_choice) continue;
      interface.device = port->device;
      interface.port = port->number;
    }
  }
}

std::optional<bool> table_has_joined(std::string_view table, const Gid& group) {
  bool understood = trim(table).empty();
  bool in_group = false;
  for (const auto line : split(table, '\n')) {
    const auto fields = words(line);
    if (fields.size() != 2) continue;
    if (fields[0] == "GID:") in_group = parse_gid(fields[1]) == group;
    if (fields[0] != "complete:") continue;
    if (in_group) return fields[1] == "yes";
    understood = true;
  }
  if (!understood || in_group) return std::nullopt;
  return false;
}

}  // namespace stepmortem
