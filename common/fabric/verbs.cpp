#include "common/fabric/verbs.h"

#include <algorithm>

#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

// Returns the Gb/s of one lane, as sysfs counts them. The code 128 is left out: the kernel caps
// this field at NDR, so it may stand for XDR as well.
std::optional<double> lane_rate_of(int active_speed) {
  switch (active_speed) {
    case 1: return 2.5;
    case 2: return 5;
    case 4:
    case 8: return 10;
    case 16: return 14;
    case 32: return 25;
    case 64: return 50;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<int> lanes_of(int active_width) {
  switch (active_width) {
    case 1: return 1;
    case 2: return 4;
    case 4: return 8;
    case 8: return 12;
    case 16: return 2;
    default: return std::nullopt;
  }
}

void apply_port_attributes(const ibv_port_attr& attributes, Port& port) {
  port.source = "verbs";
  port.state = std::min(static_cast<PortState>(attributes.state), PortState::kActive);
  port.physical_state = physical_state_name(attributes.phys_state);
  if (attributes.link_layer == IBV_LINK_LAYER_INFINIBAND) port.link_layer = kInfiniBand;
  if (attributes.link_layer == IBV_LINK_LAYER_ETHERNET) port.link_layer = kEthernet;
  if (attributes.link_layer == IBV_LINK_LAYER_UNSPECIFIED) port.link_layer = kUnknownLinkLayer;
  if (port.link_layer == kInfiniBand) port.lid = attributes.lid;
  if (port.state == PortState::kDown) return;

  port.lanes = lanes_of(attributes.active_width);
  const auto lane_rate = lane_rate_of(attributes.active_speed);
  if (port.lanes && lane_rate) port.rate_gbps = *port.lanes * *lane_rate;
  if (port.link_layer != kInfiniBand) return;
  if (attributes.max_mtu >= IBV_MTU_256 && attributes.max_mtu <= IBV_MTU_4096) {
    port.max_mtu = 128 << attributes.max_mtu;
  }
  port.sm_lid = attributes.sm_lid;
  port.sm_service_level = attributes.sm_sl;
  port.needs_global_route = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
}

VerbsDevice::VerbsDevice(const std::string& name) : problem_("libibverbs does not list it") {
  ibv_device** devices = ibv_get_device_list(nullptr);
  if (!devices) return;
  for (ibv_device** device = devices; *device; ++device) {
    if (name != ibv_get_device_name(*device)) continue;
    context_.reset(ibv_open_device(*device));
    problem_ = context_ ? "" : "libibverbs " + errno_error("open", "it").message;
  }
  ibv_free_device_list(devices);
}

bool VerbsDevice::query_port(Port& port) const {
  ibv_port_attr attributes{};
  const auto number = static_cast<std::uint8_t>(port.number);
  if (!context_ || ibv_query_port(context_.get(), number, &attributes) != 0) return false;
  apply_port_attributes(attributes, port);
  return true;
}

}  // namespace stepmortem
