#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"

// What a node can see of its fabric at one moment. What could not be read is empty, not zero.
namespace stepmortem {

using Counters = std::map<std::string, std::int64_t>;

// In the order of the InfiniBand specification's values.
enum class PortState { kUnknown, kDown, kInit, kArmed, kActive };

// The far end of a port's cable.
struct SwitchPort {
  std::string guid;
  std::string name;
  int port = 0;
  Counters counters;
};

struct Port {
  std::string device;
  int number = 0;
  std::string source;  // "verbs" or "sysfs".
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
  std::optional<SwitchPort> peer;
};

struct PcieLink {
  double gigatransfers = 0;
  int lanes = 0;
};

enum class Reading { kDone, kHung, kFailed };

struct Adapter {
  std::string name;
  Reading reading = Reading::kDone;
  std::string firmware;
  std::string board;
  std::string pci_address;
  bool virtual_function = false;
  std::optional<PcieLink> pcie;
  std::optional<PcieLink> pcie_possible;  // The best that both ends support.
  std::vector<Port> ports;
};

// What the subnet administrator says of a port and its broadcast group.
enum class Administrator { kUnavailable, kSilent, kMember, kNotMember, kNoGroup };

struct IpoibInterface {
  std::string name;
  std::string device;
  int port = 0;
  std::string port_gid;
  std::string group;  // The broadcast group's MGID.
  std::string bond;
  std::string bond_active_slave;
  bool up = false;

  // The three witnesses of membership.
  std::optional<bool> carrier;
  std::optional<bool> in_driver_table;
  Administrator administrator = Administrator::kUnavailable;

  // What the group demands. Known only where the administrator does not list the port.
  std::optional<int> group_mtu;
  std::optional<double> group_rate_gbps;
};

struct Snapshot {
  Duration time{};
  Duration uptime{};
  std::vector<Adapter> adapters;
  std::vector<IpoibInterface> interfaces;
  std::vector<std::string> problems;  // Parts that could not be looked at, and why.
};

constexpr std::string_view kInfiniBand = "InfiniBand";
constexpr std::string_view kEthernet = "Ethernet";

std::string_view name_of(PortState state);
std::string_view name_of(Reading reading);
std::string_view name_of(Administrator answer);
PortState port_state_named(std::string_view name);
Reading reading_named(std::string_view name);
Administrator administrator_named(std::string_view name);

// "mlx5_0:1".
std::string port_name(std::string_view device, int number);
std::string port_name(const Port& port);
// "leaf3 port 12".
std::string describe(const SwitchPort& peer);
bool same_switch_port(const std::optional<SwitchPort>& left,
                      const std::optional<SwitchPort>& right);

const Adapter* find_adapter(const Snapshot& snapshot, std::string_view name);
const Port* find_port(const Snapshot& snapshot, std::string_view name);
const IpoibInterface* find_interface(const Snapshot& snapshot, std::string_view name);

}  // namespace stepmortem
