// These helpers say which ports the checks examine, and which of them must work.

#include "common/base/ranges.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {

std::vector<std::pair<const Adapter*, const Port*>> ports_in_use(const Config& config,
                                                                 const Snapshot& fabric) {
  std::vector<std::pair<const Adapter*, const Port*>> ports;
  for (const auto& adapter : fabric.adapters) {
    for (const auto& port : adapter.ports) {
      if (!is_for_guests(adapter, fabric) || config.ports.count(port_name(port)) > 0)
        ports.emplace_back(&adapter, &port);
    }
  }
  return ports;
}

std::set<std::string> expected_ports(const CheckInput& input) {
  std::set<std::string> names;
  for (const auto& [name, setting] : input.config.ports) {
    if (!setting.ignore) names.insert(name);
  }
  for (const auto& [name, learned] : input.saved.ports) {
    if (!is_ignored(input.config, name)) names.insert(name);
  }
  return names;
}

std::optional<SwitchPort> known_switch(const CheckInput& input, const Port& port) {
  const auto learned = input.saved.ports.find(port_name(port));
  return port.peer || learned == input.saved.ports.end() ? port.peer : learned->second.peer;
}

bool is_optional_port(const CheckInput& input, const std::string& port) {
  const auto& ports = input.saved.ports;
  const auto learned = ports.find(port);
  if (learned == ports.end() || learned->second.link_layer != kEthernet ||
      input.config.ports.count(port) > 0) {
    return false;
  }
  const auto is_infiniband = [&](const auto& entry) {
    return entry.second.link_layer == kInfiniBand && !is_ignored(input.config, entry.first);
  };
  return learned->second.has_standby || any_of(ports, is_infiniband);
}

bool is_about_optional_ports(const CheckInput& input, const Finding& finding) {
  // A log line gives the device's PCI address, and check_logs adds its name.
  const auto device =
      text_at(finding.fields, finding.fields.contains("adapter") ? "adapter" : "device");
  if (const auto number = int_at(finding.fields, "port"))
    return is_optional_port(input, port_name(device, *number));
  bool has_ports = false;
  for (const auto& port : expected_ports(input)) {
    if (device_of(port) != device) continue;
    if (!is_optional_port(input, port)) return false;
    has_ports = true;
  }
  return has_ports;
}

std::optional<double> best_of_siblings(const CheckInput& input, const Adapter& adapter,
                                       const Port& port,
                                       std::optional<double> (*value_of)(const Port&)) {
  std::optional<double> best;
  int better_minus_others = 0;
  for (const auto& [its_adapter, sibling] : ports_in_use(input.config, input.seen.fabric)) {
    const bool alike =
        its_adapter == &adapter || (!adapter.board.empty() && its_adapter->board == adapter.board);
    const auto value = value_of(*sibling);
    if (!alike || sibling->link_layer != port.link_layer || sibling->state != PortState::kActive ||
        !value) {
      continue;
    }
    better_minus_others += value > value_of(port) ? 1 : -1;
    best = std::max(best, value);
  }
  return better_minus_others >= 0 ? best : std::nullopt;
}

}  // namespace stepmortem
