// A snapshot is what a node can see of its fabric at one moment. A value that could not be read is
// empty, and not zero.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/fabric/cables.h"

namespace stepmortem {

// The values are those of the InfiniBand specification.
enum class PortState { kUnknown, kDown, kInit, kArmed, kActive };
constexpr auto names_of(PortState /*any*/) {
  return std::array{"unknown", "DOWN", "INIT", "ARMED", "ACTIVE"};
}

// A leg is one of the Ethernet interfaces that a bond joins into a single RoCE port.
struct BondLeg {
  std::string name;
  std::optional<bool> has_link;
  std::optional<double> rate_gbps;
  Counters counters;

  template <typename Key>
  void keys(Key& key) {
    key("name", name);
    key("has_link", has_link);
    key("rate_gbps", rate_gbps);
    key("counters", counters);
  }
};

// This is the network interface under a RoCE port. The port's own state only repeats the
// interface's carrier.
struct EthernetLink {
  std::string interface;
  std::optional<bool> has_address;  // The port has a RoCE v2 GID that is not link-local.
  std::optional<int> mtu;
  // With Hyper-V's accelerated networking, traffic goes on while the host takes this port away.
  bool has_standby = false;
  std::vector<BondLeg> legs;
  std::optional<int> gid_index;     // This is the index of the first such GID.
  bool has_gap_before_gid = false;  // The entries before it include one that was given up.

  template <typename Key>
  void keys(Key& key) {
    key("interface", interface);
    key("has_address", has_address);
    key("mtu", mtu);
    key.if_set("has_standby", has_standby);
    key.if_set("legs", legs);
    key("gid_index", gid_index);
    key.if_set("has_gap_before_gid", has_gap_before_gid);
  }
};

struct Port {
  std::string device;
  int number = 0;
  std::string source;  // The port was read through "verbs" or "sysfs".
  PortState state = PortState::kUnknown;
  std::string physical_state;
  std::string link_layer;
  std::optional<double> rate_gbps;
  std::optional<int> lanes;
  std::optional<int> max_mtu;
  std::optional<int> lid;
  std::optional<int> sm_lid;
  int sm_service_level = 0;
  bool needs_global_route = false;
  std::string gid;
  Counters counters;
  std::optional<SwitchPort> peer;  // This is the far end of its cable.
  std::optional<EthernetLink> ethernet;
  std::optional<std::int64_t> words_sent;  // A word has 4 bytes.
  // These are the partitions of which the port is a full member, with the membership bit.
  std::optional<std::set<int>> full_pkeys;
  bool reached_administrator = false;  // The subnet administrator has just answered over it.

  template <typename Key>
  void keys(Key& key) {
    key("device", device);
    key("port", number);
    key.if_set("source", source);
    key("state", state);
    key.if_set("physical_state", physical_state);
    key.if_set("link_layer", link_layer);
    key("rate_gbps", rate_gbps);
    key("lanes", lanes);
    key("max_mtu", max_mtu);
    key("lid", lid);
    key("sm_lid", sm_lid);
    key.if_set("sm_service_level", sm_service_level);
    key.if_set("needs_global_route", needs_global_route);
    key.if_set("gid", gid);
    key("counters", counters);
    key("switch", peer);
    key("ethernet", ethernet);
    key("words_sent", words_sent);
    key("full_pkeys", full_pkeys);
    key.if_set("reached_administrator", reached_administrator);
  }
};

struct PcieLink {
  double gigatransfers = 0;
  int lanes = 0;

  template <typename Key>
  void keys(Key& key) {
    key("gigatransfers", gigatransfers);
    key("lanes", lanes);
  }
};

// This is a PCIe link above the adapter's own. It has trained low, and now holds the adapter back.
struct PcieBottleneck {
  std::string bridge;
  PcieLink link;
  PcieLink possible;

  template <typename Key>
  void keys(Key& key) {
    key("bridge", bridge);
    key("link", link);
    key("possible", possible);
  }
};

// Some devices in /sys/class/infiniband carry no job's traffic.
enum class Purpose {
  kFabric,
  kNvlinkBridge,  // It manages the NVSwitches of an HGX B200 or B300 board.
  kPlanes,        // It is the "smi" twin of a multi-plane adapter, with one port for each plane.
};
constexpr auto names_of(Purpose /*any*/) {
  return std::array{"fabric", "nvlink_bridge", "planes"};
}

enum class Reading { kDone, kHung, kFailed };
constexpr auto names_of(Reading /*any*/) {
  return std::array{"done", "hung", "failed"};
}

struct Adapter {
  std::string name;
  Reading reading = Reading::kDone;
  std::string firmware;
  std::string board;
  std::string pci_address;
  bool virtual_function = false;
  std::optional<PcieLink> pcie;
  std::optional<PcieLink> pcie_possible;  // This is the best that both ends support.
  std::vector<Port> ports;                // Ports that are ignored on purpose are left out.
  std::string node_guid;
  std::string driver;
  Purpose purpose = Purpose::kFabric;
  std::string verbs_problem;  // This says why jobs cannot open it, if they cannot.
  std::optional<PcieBottleneck> pcie_bottleneck;

  template <typename Key>
  void keys(Key& key) {
    key("name", name);
    // A value that only a later release knows must not be read as kDone.
    if constexpr (Key::kReads) reading = Reading::kFailed;
    key("reading", reading);
    key.if_set("firmware", firmware);
    key.if_set("board", board);
    key.if_set("pci_address", pci_address);
    key.if_set("virtual_function", virtual_function);
    key("pcie", pcie);
    key("pcie_possible", pcie_possible);
    key("ports", ports);
    key.if_set("node_guid", node_guid);
    key.if_set("driver", driver);
    key.if_set("purpose", purpose);
    key.if_set("verbs_problem", verbs_problem);
    key("pcie_bottleneck", pcie_bottleneck);
  }
};

// A PCI function of a GPU, or of an adapter for InfiniBand, Omni-Path or EFA.
struct PciCard {
  std::string address;
  std::string model;  // This is the vendor and the device, such as "15b3:1021".
  bool is_gpu = false;
  bool virtual_function = false;
  std::optional<int> lanes;  // This is read only for a GPU, and the last two only for an adapter.
  std::string driver;
  bool has_rdma_device = false;

  template <typename Key>
  void keys(Key& key) {
    key("address", address);
    key("model", model);
    key.if_set("is_gpu", is_gpu);
    key.if_set("virtual_function", virtual_function);
    key("lanes", lanes);
    key.if_set("driver", driver);
    key.if_set("has_rdma_device", has_rdma_device);
  }
};

// This is what the subnet administrator says about a port and its broadcast group.
enum class Administrator { kUnavailable, kSilent, kMember, kNotMember, kNoGroup };
constexpr auto names_of(Administrator /*any*/) {
  return std::array{"unavailable", "silent", "member", "not_member", "no_group"};
}

struct IpoibInterface {
  std::string name;
  std::string device;
  int port = 0;
  std::string port_gid;
  std::string group;  // This is the broadcast group's MGID.
  std::string bond;
  std::string bond_active_slave;
  bool up = false;

  // These three sources each say whether the interface has joined its group.
  std::optional<bool> carrier;
  std::optional<bool> in_driver_table;
  Administrator administrator = Administrator::kUnavailable;

  // The group requires these. They are known only if the administrator does not list the port.
  std::optional<int> group_mtu;
  std::optional<double> group_rate_gbps;

  // The interface or its bond has an address other than an IPv6 link-local one.
  std::optional<bool> has_address;
  // tx_dropped, tx_packets and rx_packets are read only if the driver's table cannot be.
  Counters traffic;
  // Only the health check reads these two.
  std::optional<int> mtu;
  std::optional<std::int64_t> carrier_downs;

  template <typename Key>
  void keys(Key& key) {
    key("name", name);
    key.if_set("device", device);
    key("port", port);
    key.if_set("port_gid", port_gid);
    key.if_set("mgid", group);
    key.if_set("bond", bond);
    key.if_set("bond_active_slave", bond_active_slave);
    key("up", up);
    key("carrier", carrier);
    key("in_driver_table", in_driver_table);
    key("administrator", administrator);
    key("group_mtu", group_mtu);
    key("group_rate_gbps", group_rate_gbps);
    key("has_address", has_address);
    key.if_set("traffic", traffic);
    key("mtu", mtu);
    key("carrier_down_count", carrier_downs);
  }
};

// This says when a snapshot was taken, relative to a step. The values are in order of time. A
// snapshot from before the step is the last one that the recorder or the health check published.
enum class SnapshotTime { kBefore, kStart, kEnd };
constexpr auto names_of(SnapshotTime /*any*/) {
  return std::array{"before", "start", "end"};
}

struct Snapshot {
  Duration time{};
  Duration uptime{};
  std::vector<Adapter> adapters;
  std::vector<IpoibInterface> interfaces;
  std::vector<std::string> problems;  // These say which parts could not be read, and why.
  // This is the uptime at which the subnet administrator gave the answers in `interfaces`.
  std::optional<Duration> administrator_asked;
  // These two are read only on request, and are not published.
  std::optional<std::vector<PciCard>> cards;
  std::vector<Leaf> leaves;

  template <typename Key>
  void keys(Key& key) {
    key("time_us", time);
    key("uptime_us", uptime);
    key("adapters", adapters);
    key("interfaces", interfaces);
    key.if_set("problems", problems);
    key("administrator_uptime_us", administrator_asked);
    key("pci_cards", cards);
    key.if_set("leaves", leaves);
  }
};

constexpr std::string_view kInfiniBand = "InfiniBand";
constexpr std::string_view kEthernet = "Ethernet";
// EFA has this link layer. Its driver calls the port ACTIVE whatever happens.
constexpr std::string_view kUnknownLinkLayer = "Unknown";

// Returns a name such as "mlx5_0:1".
std::string port_name(std::string_view device, int number);
std::string port_name(const Port& port);
// These return the "mlx5_0" and the 1 of such a name.
std::string device_of(std::string_view port);
int number_of(std::string_view port);
// Returns "0000:1a:00" for every function of the card in that slot.
std::string_view pci_slot(std::string_view address);
// `family` is a prefix such as "mlx5". The driver's name is preferred, because udev may have
// renamed the device. A captured tree has no link to the driver, so there the device's name is
// used.
bool is_driven_by(const Adapter& adapter, std::string_view family);
// Returns true for a virtual function on a host. In a virtual machine every adapter is a virtual
// function, and those are the node's own.
bool is_for_guests(const Adapter& adapter, const Snapshot& snapshot);
bool is_bond(const Port& port);
// Returns true if the port is DOWN although its link has trained, as a virtual port can be.
bool is_held_down(const Port& port);
// Returns true if the port has a LID. It keeps that when its link goes down.
bool has_lid(const Port& port);
bool is_omni_path(const Port& port);
bool is_on_port(const IpoibInterface& interface, const Port& port);
// Returns the port's IPoIB or Ethernet interface that has an address, if there is one.
std::optional<std::string> addressed_interface(const Snapshot& snapshot, const Port& port);

// Returns pointers to the ports of all adapters. They are const if the snapshot is.
template <typename SnapshotType>
auto all_ports(SnapshotType& snapshot) {
  std::vector<decltype(snapshot.adapters.front().ports.data())> ports;
  for (auto& adapter : snapshot.adapters) {
    for (auto& port : adapter.ports) ports.push_back(&port);
  }
  return ports;
}

std::set<std::string> switch_guids_of(const Snapshot& snapshot);

const Adapter* find_adapter(const Snapshot& snapshot, std::string_view name);
const Port* find_port(const Snapshot& snapshot, std::string_view name);
const IpoibInterface* find_interface(const Snapshot& snapshot, std::string_view name);

}  // namespace stepmortem
