#include "common/fabric/link_queries.h"

#include <infiniband/umad_sm.h>

#include <cstring>

#include "common/base/text.h"
#include "common/fabric/counter_names.h"

namespace stepmortem {
namespace {

constexpr std::chrono::milliseconds kLinkTimeout{150};

// Offsets in the datagram, from the attribute tables of the InfiniBand specification.
constexpr std::size_t kAttribute = offsetof(umad_smp, data);  // The same for performance data.
constexpr std::size_t kPortSelect = kAttribute + 1;
constexpr std::size_t kNodeType = kAttribute + 2;
constexpr std::size_t kNodeGuid = kAttribute + 12;
constexpr std::size_t kLocalPortNumber = kAttribute + 36;
constexpr std::size_t kPortLid = kAttribute + 16;

constexpr std::uint16_t kPortCounters = 0x12;
constexpr std::uint64_t kSwitchNode = 2;
constexpr int kPermissiveLid = 0xffff;

std::optional<Datagram> ask_neighbour(MadPort& mad, const Port& port, std::uint16_t attribute) {
  Datagram request(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, attribute);
  request.set_field(offsetof(umad_smp, hop_cnt), 1, 1);
  request.set_field(offsetof(umad_smp, dr_slid), 2, kPermissiveLid);
  request.set_field(offsetof(umad_smp, dr_dlid), 2, kPermissiveLid);
  request.set_field(offsetof(umad_smp, initial_path) + 1, 1, static_cast<unsigned>(port.number));
  const auto reply = mad.get(request, {kPermissiveLid, 0}, kLinkTimeout);
  if (!reply || reply->status() != 0) return std::nullopt;
  return *reply;
}

}  // namespace

Counters query_error_counters(MadPort& mad, int lid, int port) {
  Datagram request(UMAD_CLASS_PERF_MGMT, 1, kPortCounters);
  request.set_field(kPortSelect, 1, static_cast<unsigned>(port));
  const auto reply = mad.get(request, {lid, 0}, kLinkTimeout);
  Counters counters;
  if (!reply || reply->status() != 0) return counters;
  for (const auto& counter : kErrorCounters) {
    const auto two_bytes = reply->field(kAttribute + counter.first_bit / 8, 2);
    const auto value = two_bytes >> (16 - counter.first_bit % 8 - counter.bits);
    counters[std::string(counter.name)] = static_cast<int>(value) & ((1 << counter.bits) - 1);
  }
  return counters;
}

std::optional<SwitchPort> query_switch(MadPort& mad, const Port& port) {
  const auto node = ask_neighbour(mad, port, UMAD_SM_ATTR_NODE_INFO);
  if (!node || node->field(kNodeType, 1) != kSwitchNode) return std::nullopt;
  SwitchPort peer;
  peer.guid = format("{:#018x}", node->field(kNodeGuid, 8));
  peer.port = static_cast<int>(node->field(kLocalPortNumber, 1));
  if (const auto description = ask_neighbour(mad, port, UMAD_SM_ATTR_NODE_DESC)) {
    const auto* text = reinterpret_cast<const char*>(description->data() + kAttribute);
    peer.name = printable(trim({text, strnlen(text, UMAD_LEN_SMP_DATA)}));
  }
  // A switch's LID is that of its port 0.
  if (const auto management_port = ask_neighbour(mad, port, UMAD_SM_ATTR_PORT_INFO)) {
    const auto lid = static_cast<int>(management_port->field(kPortLid, 2));
    if (lid != 0) peer.counters = query_error_counters(mad, lid, peer.port);
  }
  return peer;
}

}  // namespace stepmortem
