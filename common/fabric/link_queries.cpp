#include "common/fabric/link_queries.h"

#include <infiniband/umad_sm.h>

#include <cstring>

#include "common/base/text.h"
#include "common/config/counter_names.h"
#include "common/fabric/verbs.h"

namespace stepmortem {
namespace {

constexpr std::chrono::milliseconds kLinkTimeout{150};
// This timeout is longer, because a device that stays silent may not be asked again in this boot.
constexpr std::chrono::milliseconds kOnlyTryTimeout{500};

// These offsets come from the attribute tables of the InfiniBand specification.
constexpr std::size_t kAttribute = offsetof(umad_smp, data);  // Performance data starts there too.
constexpr std::size_t kPortSelect = kAttribute + 1;

constexpr std::size_t kNodeType = kAttribute + 2;
constexpr std::size_t kNumberOfPorts = kAttribute + 3;
constexpr std::size_t kNodeGuid = kAttribute + 12;
constexpr std::size_t kDeviceId = kAttribute + 30;
constexpr std::size_t kLocalPortNumber = kAttribute + 36;

constexpr std::size_t kManagementKey = kAttribute;
constexpr std::size_t kPortLid = kAttribute + 16;
constexpr std::size_t kActiveWidth = kAttribute + 31;
constexpr std::size_t kPortState = kAttribute + 32;
constexpr std::size_t kProtectBits = kAttribute + 34;
constexpr std::size_t kActiveSpeed = kAttribute + 35;
constexpr std::size_t kActiveSpeedExtended2 = kAttribute + 56;
constexpr std::size_t kActiveSpeedExtended = kAttribute + 62;

constexpr std::uint16_t kPortCounters = 0x12;
constexpr std::uint64_t kSwitchNode = 2;
constexpr int kPermissiveLid = 0xffff;

std::optional<Datagram> if_successful(const Result<Datagram>& reply) {
  if (!reply || reply->status() != 0) return std::nullopt;
  return *reply;
}

std::optional<Datagram> ask_along(MadPort& mad, const Route& route, std::uint16_t attribute,
                                  int modifier = 0) {
  Datagram request(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, attribute);
  request.set_field(offsetof(umad_smp, attr_mod), 4, static_cast<unsigned>(modifier));
  request.set_field(offsetof(umad_smp, hop_cnt), 1, route.ports.size());
  request.set_field(offsetof(umad_smp, dr_slid), 2, kPermissiveLid);
  request.set_field(offsetof(umad_smp, dr_dlid), 2, kPermissiveLid);
  std::size_t hop = offsetof(umad_smp, initial_path);
  for (const int port : route.ports) request.set_field(++hop, 1, static_cast<unsigned>(port));
  const auto timeout = route.tries == Tries::kOne ? kOnlyTryTimeout : kLinkTimeout;
  return if_successful(mad.get(request, {kPermissiveLid, 0}, timeout, route.tries));
}

std::optional<Datagram> ask_for_counters(MadPort& mad, int lid, int port, Tries tries) {
  if (lid == 0) return std::nullopt;
  Datagram request(UMAD_CLASS_PERF_MGMT, 1, kPortCounters);
  request.set_field(kPortSelect, 1, static_cast<unsigned>(port));
  return if_successful(mad.get(request, {lid, 0}, kLinkTimeout, tries));
}

int number_at(const Datagram& reply, std::size_t offset, std::size_t bytes = 1) {
  return static_cast<int>(reply.field(offset, bytes));
}

// Each later generation of speeds has a field of its own, which overrides the earlier ones.
double lane_rate_in(const Datagram& port_info) {
  if ((number_at(port_info, kActiveSpeedExtended2) >> 5 & 3) != 0) return 200;
  switch (number_at(port_info, kActiveSpeedExtended) >> 4) {
    case 1: return 14;
    case 2: return 25;
    case 4: return 50;
    case 8: return 100;
    default: return 2.5 * (number_at(port_info, kActiveSpeed) >> 4);
  }
}

}  // namespace

Counters query_error_counters(MadPort& mad, int lid, int port) {
  const auto reply = ask_for_counters(mad, lid, port, Tries::kTwo);
  Counters counters;
  if (!reply) return counters;
  for (const auto& counter : kErrorCounters) {
    const auto two_bytes = reply->field(kAttribute + counter.first_bit / 8, 2);
    const auto value = two_bytes >> (16 - counter.first_bit % 8 - counter.bits);
    counters[std::string(counter.name)] = static_cast<int>(value) & ((1 << counter.bits) - 1);
  }
  return counters;
}

bool answers_without_loss(MadPort& mad, int lid, int port) {
  constexpr int kQuestions = 8;
  for (int asked = 0; asked < kQuestions; ++asked) {
    if (!ask_for_counters(mad, lid, port, Tries::kOne)) return false;
  }
  return true;
}

std::optional<NodeInfo> query_node(MadPort& mad, const Route& route) {
  const auto reply = ask_along(mad, route, UMAD_SM_ATTR_NODE_INFO);
  if (!reply) return std::nullopt;
  return NodeInfo{reply->field(kNodeType, 1) == kSwitchNode,
                  format("{:#018x}", reply->field(kNodeGuid, 8)), number_at(*reply, kDeviceId, 2),
                  number_at(*reply, kNumberOfPorts), number_at(*reply, kLocalPortNumber)};
}

std::optional<std::string> query_description(MadPort& mad, const Route& route) {
  const auto reply = ask_along(mad, route, UMAD_SM_ATTR_NODE_DESC);
  if (!reply) return std::nullopt;
  const auto* text = reinterpret_cast<const char*>(reply->data() + kAttribute);
  return printable(trim({text, strnlen(text, UMAD_LEN_SMP_DATA)}));
}

std::optional<PortInfo> query_port(MadPort& mad, const Route& route, int port) {
  const auto reply = ask_along(mad, route, UMAD_SM_ATTR_PORT_INFO, port);
  if (!reply) return std::nullopt;
  PortInfo info;
  info.state =
      std::min(static_cast<PortState>(number_at(*reply, kPortState) & 0xf), PortState::kActive);
  info.lanes = lanes_of(number_at(*reply, kActiveWidth)).value_or(0);
  info.rate_gbps = info.lanes * lane_rate_in(*reply);
  info.lid = number_at(*reply, kPortLid, 2);
  info.has_key = reply->field(kManagementKey, 8) != 0 || number_at(*reply, kProtectBits) >> 6 != 0;
  return info;
}

}  // namespace stepmortem
