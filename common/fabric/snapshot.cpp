#include "common/fabric/snapshot.h"

#include "common/base/enum_names.h"

namespace stepmortem {
namespace {

constexpr std::string_view kPortStateNames[] = {"unknown", "DOWN", "INIT", "ARMED", "ACTIVE"};
constexpr std::string_view kReadingNames[] = {"done", "hung", "failed"};
constexpr std::string_view kAdministratorNames[] = {"unavailable", "silent", "member", "not_member",
                                                    "no_group"};

}  // namespace

std::string_view name_of(PortState state) {
  return enum_name(kPortStateNames, state);
}

std::string_view name_of(Reading reading) {
  return enum_name(kReadingNames, reading);
}

std::string_view name_of(Administrator answer) {
  return enum_name(kAdministratorNames, answer);
}

PortState port_state_named(std::string_view name) {
  return enum_named<PortState>(kPortStateNames, name).value_or(PortState::kUnknown);
}

Reading reading_named(std::string_view name) {
  return enum_named<Reading>(kReadingNames, name).value_or(Reading::kFailed);
}

Administrator administrator_named(std::string_view name) {
  return enum_named<Administrator>(kAdministratorNames, name).value_or(Administrator::kUnavailable);
}

std::string port_name(std::string_view device, int number) {
  return format("{}:{}", device, number);
}

std::string port_name(const Port& port) {
  return port_name(port.device, port.number);
}

std::string describe(const SwitchPort& peer) {
  return format("{} port {}", peer.name.empty() ? peer.guid : peer.name, peer.port);
}

bool same_switch_port(const std::optional<SwitchPort>& left,
                      const std::optional<SwitchPort>& right) {
  return left && right && left->guid == right->guid && left->port == right->port;
}

const Adapter* find_adapter(const Snapshot& snapshot, std::string_view name) {
  for (const auto& adapter : snapshot.adapters) {
    if (adapter.name == name) return &adapter;
  }
  return nullptr;
}

const Port* find_port(const Snapshot& snapshot, std::string_view name) {
  const Adapter* adapter = find_adapter(snapshot, name.substr(0, name.rfind(':')));
  if (!adapter) return nullptr;
  for (const auto& port : adapter->ports) {
    if (port_name(port) == name) return &port;
  }
  return nullptr;
}

const IpoibInterface* find_interface(const Snapshot& snapshot, std::string_view name) {
  for (const auto& interface : snapshot.interfaces) {
    if (interface.name == name) return &interface;
  }
  return nullptr;
}

}  // namespace stepmortem
