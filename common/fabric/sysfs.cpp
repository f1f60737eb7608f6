#include "common/fabric/sysfs.h"

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/counter_names.h"

namespace stepmortem {
namespace {

// Returns the 4 of "4: ACTIVE". The names differ between kernels; the numbers do not.
std::optional<int> leading_number(std::string_view text) {
  return parse_integer<int>(text.substr(0, text.find(':')));
}

std::optional<int> read_lid(const std::string& directory, std::string_view name) {
  const auto text = read_text(directory, name);
  return parse_integer<std::uint16_t>(text, starts_with(text, "0x") ? 16 : 10);
}

constexpr int kMostPkeys = 1024;

std::optional<int> read_pkey(const std::string& directory, int index) {
  return parse_integer<int>(read_text(directory, format("pkeys/{}", index)), 16);
}

}  // namespace

std::string adapters_directory(const std::string& sys_root) {
  return sys_root + "/sys/class/infiniband";
}

std::string adapter_directory(const std::string& sys_root, std::string_view device) {
  return format("{}/{}", adapters_directory(sys_root), device);
}

std::string port_directory(const std::string& sys_root, const Port& port) {
  return format("{}/ports/{}", adapter_directory(sys_root, port.device), port.number);
}

std::string interface_directory(const std::string& sys_root, std::string_view interface) {
  return format("{}/sys/class/net/{}", sys_root, interface);
}

std::string read_text(const std::string& directory, std::string_view name) {
  return read_attribute(format("{}/{}", directory, name)).value_or("");
}

void read_counter(const std::string& directory, std::string_view name, Counters& counters) {
  // Old kernels answer "N/A (no PMA)".
  const auto value = parse_integer<std::int64_t>(read_text(directory, name));
  if (value >= 0) counters[std::string(name)] = *value;
}

void read_port_state(const std::string& directory, Port& port) {
  constexpr int kActiveDefer = 5;  // The port is active, and rides out a brief error.
  port.source = "sysfs";
  const int state = leading_number(read_text(directory, "state")).value_or(0);
  if (state > 0 && state <= kActiveDefer) {
    port.state = std::min(static_cast<PortState>(state), PortState::kActive);
  }
  port.link_layer = read_text(directory, "link_layer");
  if (port.state != PortState::kActive) {
    port.physical_state =
        physical_state_name(leading_number(read_text(directory, "phys_state")).value_or(0));
  }
  if (port.link_layer != kEthernet) port.lid = read_lid(directory, "lid");
  if (port.state == PortState::kDown) return;
  read_port_rate(directory, port);
  if (port.link_layer == kEthernet) return;
  port.sm_lid = read_lid(directory, "sm_lid");
  if (port.sm_lid) {
    port.sm_service_level = parse_integer<std::uint8_t>(read_text(directory, "sm_sl")).value_or(0);
  }
}

void read_port_rate(const std::string& directory, Port& port) {
  const auto text = read_text(directory, "rate");  // An example is "400 Gb/sec (4X NDR)".
  const auto rate = parse_quantity(text);
  if (!rate || rate->value <= 0 || !starts_with(rate->unit, "Gb/sec")) return;
  port.rate_gbps = rate->value;
  const auto width = rate->unit.substr(rate->unit.find('(') + 1);
  port.lanes = parse_integer<int>(width.substr(0, width.find('X')));
}

void read_error_counters(const std::string& directory, Port& port) {
  const auto folder = directory + "/counters";
  for (const auto& counter : kErrorCounters) {
    if (port.state == PortState::kDown && counter.name != kLinkDowned) continue;
    read_counter(folder, counter.name, port.counters);
  }
}

void read_driver_counters(const std::string& directory, Port& port) {
  const auto folder = directory + "/hw_counters";
  for (const auto name : kRetryCounters) read_counter(folder, name, port.counters);
  if (port.link_layer != kEthernet) return;
  for (const auto name : kCongestionCounters) read_counter(folder, name, port.counters);
  read_counter(folder, kIcrcErrors, port.counters);
}

int read_default_partition_index(const std::string& directory) {
  constexpr int kDefaultPartition = 0x7fff;
  for (int index = 0; index < kMostPkeys; ++index) {
    const auto key = read_pkey(directory, index);
    if (!key) break;
    if ((*key & kDefaultPartition) == kDefaultPartition) return index;
  }
  return 0;
}

// Each entry costs the firmware a query, and subnet managers fill the table from its start. So the
// whole table is read only to show that it has no full key at all.
std::optional<std::set<int>> read_full_pkeys(const std::string& directory) {
  constexpr int kFullMember = 0x8000;
  constexpr int kLongestGap = 3;
  std::optional<std::set<int>> full;
  for (int index = 0, gap = 0; index < kMostPkeys; ++index) {
    const auto key = read_pkey(directory, index);
    if (!key) break;
    const bool is_unused = (*key & ~kFullMember) == 0;
    gap = is_unused ? gap + 1 : 0;
    if (!is_unused && !full) full.emplace();
    if (!is_unused && (*key & kFullMember) != 0) full->insert(*key);
    if (gap >= kLongestGap && full && !full->empty()) break;
  }
  return full;
}

std::optional<int> read_pcie_width(const std::string& function, std::string_view which) {
  const auto lanes = parse_integer<int>(read_text(function, format("{}_link_width", which)));
  // A function without a link of its own reports a width of 0 or 255.
  return lanes >= 1 && lanes <= 32 ? lanes : std::nullopt;
}

std::string physical_state_name(int value) {
  constexpr const char* kNames[] = {"",
                                    "Sleep",
                                    "Polling",
                                    "Disabled",
                                    "PortConfigurationTraining",
                                    "LinkUp",
                                    "LinkErrorRecovery",
                                    "Phy Test"};
  return value >= 0 && value < static_cast<int>(std::size(kNames)) ? kNames[value] : "";
}

}  // namespace stepmortem
