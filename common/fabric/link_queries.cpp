#include "common/fabric/link_queries.h"

#include <infiniband/umad_sm.h>

#include <cstring>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/config/counter_names.h"

namespace stepmortem {
namespace {

constexpr std::chrono::milliseconds kLinkTimeout{150};
// This timeout is longer, because after one silence the switch is not asked again in this boot.
constexpr std::chrono::milliseconds kNeighbourTimeout{400};
constexpr std::string_view kSwitchWasSilent = "silent";

// These offsets come from the attribute tables of the InfiniBand specification.
constexpr std::size_t kAttribute = offsetof(umad_smp, data);  // Performance data starts there too.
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
  const auto reply = mad.get(request, {kPermissiveLid, 0}, kNeighbourTimeout);
  if (!reply || reply->status() != 0) return std::nullopt;
  return *reply;
}

// This describes the device at the far end of the cable, as it is cached for this boot.
struct Neighbour {
  std::optional<SwitchPort> peer;  // This is empty if the device is another adapter.
  int lid = 0;
  std::string link;  // This is the port's link_fingerprint at the time of the query.

  template <typename Key>
  void keys(Key& key) {
    key("switch", peer);
    key("lid", lid);
    key("link", link);
  }
};

std::optional<Neighbour> identify_neighbour(MadPort& mad, const Port& port) {
  const auto node = ask_neighbour(mad, port, UMAD_SM_ATTR_NODE_INFO);
  if (!node) return std::nullopt;
  if (node->field(kNodeType, 1) != kSwitchNode) return Neighbour();
  const auto description = ask_neighbour(mad, port, UMAD_SM_ATTR_NODE_DESC);
  // A switch's LID is that of its port 0.
  const auto management_port =
      description ? ask_neighbour(mad, port, UMAD_SM_ATTR_PORT_INFO) : std::nullopt;
  if (!management_port) return std::nullopt;
  const auto* name = reinterpret_cast<const char*>(description->data() + kAttribute);
  return Neighbour{SwitchPort{format("{:#018x}", node->field(kNodeGuid, 8)),
                              printable(trim({name, strnlen(name, UMAD_LEN_SMP_DATA)})),
                              static_cast<int>(node->field(kLocalPortNumber, 1))},
                   static_cast<int>(management_port->field(kPortLid, 2))};
}

Counters query_counters_of(MadPort& mad, const Neighbour& neighbour) {
  if (!neighbour.peer || neighbour.lid == 0) return {};
  return query_error_counters(mad, neighbour.lid, neighbour.peer->port);
}

// The fingerprint changes when the cable has been out, or the subnet manager has given out new
// LIDs.
std::string link_fingerprint(const Port& port) {
  const auto drops = port.counters.find(std::string(kLinkDowned));
  return format("{} {} {}", port.lid.value_or(0), port.sm_lid.value_or(0),
                drops == port.counters.end() ? 0 : drops->second);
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

// A switch that is protected by an M_Key ignores a subnet management packet without it, and sends
// the subnet manager a trap for each. Its counters need no such packet, only its LID.
std::optional<SwitchPort> query_switch(MadPort& mad, const Port& port, const BootNotes& notes) {
  const auto note = port_name(port) + ".switch";
  const auto noted = notes.read(note);
  if (noted == kSwitchWasSilent) return std::nullopt;
  if (const auto known = read_json<Neighbour>(parse_object(noted));
      known.link == link_fingerprint(port)) {
    // Changed counters could be those of another switch that has been given this LID.
    if (!known.peer || query_counters_of(mad, known) == known.peer->counters) return known.peer;
  }
  // The note is written before the query. Otherwise a probe that is killed while it waits, or that
  // cannot write notes, would ask in every run.
  if (!notes.write(note, kSwitchWasSilent)) return std::nullopt;
  auto neighbour = identify_neighbour(mad, port);
  if (!neighbour) return std::nullopt;
  neighbour->link = link_fingerprint(port);
  if (neighbour->peer) neighbour->peer->counters = query_counters_of(mad, *neighbour);
  notes.write(note, to_line(to_json(*neighbour)));
  return neighbour->peer;
}

}  // namespace stepmortem
