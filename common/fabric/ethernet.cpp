#include "common/fabric/ethernet.h"

#include "common/base/files.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/config/counter_names.h"
#include "common/fabric/ethtool.h"
#include "common/fabric/gid.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

constexpr int kMostStackedInterfaces = 4;
constexpr Gid kUnusedEntry{};

class LinkReader {
 public:
  LinkReader(const std::string& sys_root, bool with_ethtool, Port& port)
      : sys_root_(sys_root), with_ethtool_(with_ethtool), port_(port) {}

  void read() {
    read_gid_table();
    if (link_.interface.empty()) link_.interface = find_interface_of_function();
    if (!link_.interface.empty()) {
      link_.interface = interface_under(link_.interface);
      read_bond();
      read_interface();
    }
    if (link_.has_address || !link_.interface.empty()) port_.ethernet = std::move(link_);
  }

 private:
  std::string directory_of(std::string_view interface) const {
    return interface_directory(sys_root_, interface);
  }
  bool is_bond(std::string_view interface) const {
    return path_exists(directory_of(interface) + "/bonding");
  }

  // The table has hundreds of entries, so the loop stops at the first address. On a healthy port
  // that is among the first few.
  void read_gid_table() {
    const auto directory = port_directory(sys_root_, port_);
    auto entries = list_directory(directory + "/gids").value_or({});
    sort_by(entries, [](const std::string& entry) { return entry.size(); });
    bool all_understood = !entries.empty();
    bool has_used_entry = false, has_gap = false;
    for (const auto& entry : entries) {
      const auto gid = parse_gid(read_text(directory, "gids/" + entry));
      all_understood = all_understood && gid;
      has_gap = has_gap || (has_used_entry && gid == kUnusedEntry);
      has_used_entry = has_used_entry || (gid && gid != kUnusedEntry);
      if (!gid || *gid == kUnusedEntry || (is_link_local(*gid) && !link_.interface.empty()))
        continue;
      const auto interface = read_text(directory, "gid_attrs/ndevs/" + entry);
      if (!interface.empty() && is_a_containers(interface)) continue;
      if (link_.interface.empty()) link_.interface = interface;
      if (is_link_local(*gid)) continue;
      const auto type = read_text(directory, "gid_attrs/types/" + entry);
      all_understood = all_understood && !type.empty();
      if (type != "RoCE v2") continue;
      link_.has_address = true;
      link_.gid_index = parse_integer<int>(entry);
      link_.has_gap_before_gid = has_gap;
      return;
    }
    if (all_understood) link_.has_address = false;
  }

  // An address in a container's network namespace comes and goes with its job. The table gives
  // only its interface's name, and the host may have an "eth0" of its own.
  bool is_a_containers(const std::string& interface) const {
    if (interface == link_.interface) return false;
    if (link_.interface.empty()) return !path_exists(directory_of(interface));
    const auto lowest = interface_under(link_.interface);
    return !is_stacked_on(interface, lowest, 0) && !is_stacked_on(interface, master_of(lowest), 0);
  }

  bool is_stacked_on(const std::string& upper, const std::string& lower, int level) const {
    if (upper == lower) return true;
    if (level == kMostStackedInterfaces) return false;
    const auto below = interfaces_below(upper);
    return any_of(below, [&](const auto& next) { return is_stacked_on(next, lower, level + 1); });
  }

  std::vector<std::string> interfaces_below(const std::string& interface) const {
    constexpr std::string_view kLower = "lower_";
    std::vector<std::string> names;
    for (const auto& file : list_directory(directory_of(interface)).value_or({})) {
      if (starts_with(file, kLower)) names.push_back(file.substr(kLower.size()));
    }
    return names;
  }

  std::string master_of(const std::string& interface) const {
    return std::string(base_name(read_link(directory_of(interface) + "/master").value_or("")));
  }

  // This is the way to the interface for iWARP, and for a port whose GID table is empty.
  std::string find_interface_of_function() const {
    const auto directory = adapter_directory(sys_root_, port_.device) + "/device/net";
    const auto names = list_directory(directory).value_or({});
    for (const auto& name : names) {
      const auto index = parse_integer<int>(read_text(directory_of(name), "dev_port"));
      if (names.size() == 1 || index == port_.number - 1) return name;
    }
    return "";
  }

  // A VLAN has no link of its own.
  std::string interface_under(std::string interface) const {
    for (int level = 0; level < kMostStackedInterfaces && !is_bond(interface); ++level) {
      const auto below = interfaces_below(interface);
      if (below.empty()) break;
      interface = below.front();
    }
    return interface;
  }

  void read_bond() {
    const auto bond = is_bond(link_.interface) ? link_.interface : master_of(link_.interface);
    if (bond.empty()) return;
    const auto slaves = read_text(directory_of(bond), "bonding/slaves");
    const auto legs = words(slaves);
    if (legs.empty()) return;
    const auto has_other_adapter = [&](std::string_view leg) {
      return !adapters_of(leg).empty() && !is_own_interface(leg);
    };
    if (any_of(legs, has_other_adapter)) return use_own_leg(bond, legs);
    link_.interface = bond;
    for (const auto leg : legs) link_.legs.push_back(read_leg(std::string(leg)));
  }

  std::vector<std::string> adapters_of(std::string_view interface) const {
    return list_directory(directory_of(interface) + "/device/infiniband").value_or({});
  }

  // The two ports of a ConnectX-3 share one function.
  bool is_own_interface(std::string_view interface) const {
    const auto adapters = adapters_of(interface);
    const auto index = parse_integer<int>(read_text(directory_of(interface), "dev_port"));
    return has(adapters, port_.device) && index.value_or(port_.number - 1) == port_.number - 1;
  }

  // Where each leg keeps an RDMA port of its own, the kernel gives the bond's addresses to the
  // active one alone (roce_gid_mgmt.c). A standby without them has lost nothing.
  void use_own_leg(const std::string& bond, const std::vector<std::string_view>& legs) {
    for (const auto leg : legs) {
      if (is_own_interface(leg)) link_.interface = leg;
    }
    const auto active = read_text(directory_of(bond), "bonding/active_slave");
    if (link_.has_address == false && !active.empty() && active != link_.interface)
      link_.has_address.reset();
  }

  BondLeg read_leg(const std::string& name) const {
    const auto directory = directory_of(name);
    BondLeg leg{name};
    // The carrier of a leg cannot be read while an admin has it down, so the bond's monitor counts
    // too.
    const auto carrier = read_text(directory, "carrier");
    const auto monitor = read_text(directory, "bonding_slave/mii_status");
    if (carrier == "1" || monitor == "up") leg.has_link = true;
    if (carrier == "0" || monitor == "down") leg.has_link = false;
    const auto megabits = parse_integer<int>(read_text(directory, "speed"));
    if (leg.has_link == true && megabits > 0) leg.rate_gbps = *megabits / 1000.0;
    read_link_drops(directory, leg.counters);
    read_counter(directory + "/bonding_slave", kBondLinkFailures, leg.counters);
    read_errors(name, leg.counters);
    return leg;
  }

  void read_interface() {
    const auto directory = directory_of(link_.interface);
    link_.mtu = parse_integer<int>(read_text(directory, "mtu"));
    link_.has_standby =
        base_name(read_link(directory + "/master/device/driver").value_or("")) == "hv_netvsc";
    read_link_drops(directory, port_.counters);
    if (link_.legs.empty()) read_errors(link_.interface, port_.counters);
  }

  static void read_link_drops(const std::string& directory, Counters& counters) {
    const std::string name(kCarrierDowns);
    read_counter(directory, name, counters);
    if (counters.count(name) > 0) return;
    // Before Linux 4.16 there is only the sum of both directions.
    const auto changes = parse_integer<std::int64_t>(read_text(directory, "carrier_changes"));
    if (changes >= 0) counters[name] = *changes / 2;
  }

  void read_errors(const std::string& interface, Counters& counters) const {
    read_counter(directory_of(interface) + "/statistics", kCrcErrors, counters);
    if (!with_ethtool_) return;
    counters.merge(read_ethtool_statistics(
        interface, {kPhysicalLinkDowns, kFecErrors, kPhysicalDiscards, kPauseStorms}));
  }

  const std::string& sys_root_;
  const bool with_ethtool_;
  Port& port_;
  EthernetLink link_;
};

}  // namespace

void read_ethernet_link(const std::string& sys_root, bool with_ethtool, Port& port) {
  LinkReader(sys_root, with_ethtool, port).read();
}

void merge_ethernet_link(const Port& found, Port& port) {
  port.ethernet = found.ethernet;
  port.counters.insert(found.counters.begin(), found.counters.end());
  if (!is_bond(port)) return;
  // mlx5 gives a bond the rate and the link counters of its first leg, and makes up a rate of 40
  // Gb/s while that leg is out. So only the legs' own values are used.
  for (const auto& counter : kErrorCounters) port.counters.erase(std::string(counter.name));
  port.lanes.reset();
  port.rate_gbps.reset();
  for (const auto& leg : port.ethernet->legs)
    port.rate_gbps = std::max(port.rate_gbps, leg.rate_gbps);
}

std::optional<int> rdma_mtu_of(const Port& port) {
  constexpr int kHeaders = 96;  // The kernel's iboe_get_mtu subtracts the same.
  if (!port.ethernet || !port.ethernet->mtu) return std::nullopt;
  for (int mtu = 4096; mtu >= 256; mtu /= 2) {
    if (mtu + kHeaders <= *port.ethernet->mtu) return mtu;
  }
  return std::nullopt;
}

}  // namespace stepmortem
