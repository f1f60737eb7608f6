#include "common/fabric/cables.h"

#include <tuple>

namespace stepmortem {

std::string switch_name(const SwitchPort& end) {
  return end.name.empty() ? end.guid : end.name;
}

std::string describe(const SwitchPort& end) {
  return format("{} port {}", switch_name(end), end.port);
}

bool same_switch_port(const std::optional<SwitchPort>& left,
                      const std::optional<SwitchPort>& right) {
  return left && right && left->guid == right->guid && left->port == right->port;
}

std::vector<CableEnd> ends_of(const BadCable& cable) {
  const auto order = [](const SwitchPort& end) { return std::tie(end.name, end.guid, end.port); };
  if (order(cable.far) < order(cable.near)) return {cable.far, cable.near};
  return {cable.near, cable.far};
}

std::string cable_id(const BadCable& cable) {
  const auto near = format("{}/{}", cable.near.guid, cable.near.port);
  const auto far = format("{}/{}", cable.far.guid, cable.far.port);
  return format("{} {}", std::min(near, far), std::max(near, far));
}

std::string describe(const BadCable& cable) {
  const auto ends = ends_of(cable);
  return format("{} to {}", describe(ends[0]), describe(ends[1]));
}

}  // namespace stepmortem
