#include "common/fabric/administrator.h"

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include <algorithm>
#include <cerrno>

namespace stepmortem {
namespace {

constexpr std::chrono::milliseconds kAdministratorTimeout{500};
constexpr std::size_t kRecord = offsetof(umad_sa_packet, data);

Result<Datagram> get_member_record(MadPort& mad, const Port& port, const Gid& group,
                                   const std::optional<Gid>& member) {
  if (port.sm_lid == 0) return Error{"the port knows no subnet manager", ETIMEDOUT};
  Datagram request(UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_SA_ATTR_MCMEMBER_REC);
  std::uint8_t* record = request.data() + kRecord;
  std::uint64_t mask = UMAD_SA_MCM_COMP_MASK_MGID;
  std::copy(group.begin(), group.end(), record + offsetof(umad_sa_mcmember_record, mgid));
  if (member) {
    mask |= UMAD_SA_MCM_COMP_MASK_PORT_GID;
    std::copy(member->begin(), member->end(), record + offsetof(umad_sa_mcmember_record, portgid));
  }
  request.set_field(offsetof(umad_sa_packet, comp_mask), 8, mask);
  return mad.get(request, {port.sm_lid.value_or(0), port.sm_service_level}, kAdministratorTimeout);
}

void read_group_requirements(const Datagram& reply, IpoibInterface& interface) {
  // The index is the rate's code, as in enum ibv_rate.
  constexpr double kRates[] = {0,   0,   2.5, 10,  30,  5,   20, 40, 60,  80,  120, 14,  56,
                               112, 168, 25,  100, 200, 300, 28, 50, 400, 600, 800, 1200};
  const auto code = [&](std::size_t offset) {
    return reply.field(kRecord + offset, 1) & UMAD_SA_RATE_MTU_PKT_LIFE_MASK;
  };
  const auto mtu = code(offsetof(umad_sa_mcmember_record, mtu));
  if (mtu >= 1 && mtu <= 5) interface.group_mtu = 128 << mtu;
  const auto rate = code(offsetof(umad_sa_mcmember_record, rate));
  if (rate >= 2 && rate < std::size(kRates)) interface.group_rate_gbps = kRates[rate];
}

// Interprets the reply to a Get for a group and a port. Any "no records" gives kNotMember.
Administrator interpret_membership(const Result<Datagram>& reply) {
  if (!reply) {
    return reply.error().code == ETIMEDOUT ? Administrator::kSilent : Administrator::kUnavailable;
  }
  switch (reply->status()) {
    // The record's own fields are blanked for an untrusted asker, so the status is all there is.
    case UMAD_STATUS_SUCCESS: return Administrator::kMember;
    case UMAD_SA_STATUS_NO_RECORDS << 8: return Administrator::kNotMember;
    case UMAD_STATUS_BUSY:
    case UMAD_SA_STATUS_NO_RESOURCES << 8:
    // The kernel of a host whose subnet manager has died answers with this status.
    case UMAD_STATUS_ATTR_NOT_SUPPORTED: return Administrator::kSilent;
    default: return Administrator::kUnavailable;
  }
}

}  // namespace

void ask_about_membership(MadPort& mad, const Port& port, IpoibInterface& interface) {
  const auto group = parse_gid(interface.group);
  // The port's own GID has the subnet's prefix as soon as the subnet manager has set it.
  const auto member = parse_gid(port.gid.empty() ? interface.port_gid : port.gid);
  if (!group || !member || !port.sm_lid || port.needs_global_route) return;
  interface.administrator = interpret_membership(get_member_record(mad, port, *group, member));
  if (interface.administrator != Administrator::kNotMember) return;

  const auto reply = get_member_record(mad, port, *group, std::nullopt);
  const Administrator of_group = interpret_membership(reply);
  if (of_group == Administrator::kMember) read_group_requirements(*reply, interface);
  if (of_group == Administrator::kNotMember) interface.administrator = Administrator::kNoGroup;
  if (of_group == Administrator::kSilent) interface.administrator = Administrator::kSilent;
}

bool reaches_administrator(MadPort& mad, const Port& port) {
  if (port.sm_lid.value_or(0) == 0 || port.needs_global_route) return false;
  const Datagram request(UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_ATTR_CLASS_PORT_INFO);
  return bool(mad.get(request, {*port.sm_lid, port.sm_service_level}, kAdministratorTimeout));
}

std::optional<bool> honours_port_filter(MadPort& mad, const Port& port, const Gid& group) {
  // The GUID is not zero, because an administrator may take zero for "any port".
  const auto nobody = parse_gid("fe80::ffff:ffff:ffff:fffe");
  const Administrator answer = interpret_membership(get_member_record(mad, port, group, nobody));
  if (answer == Administrator::kSilent) return std::nullopt;
  return answer != Administrator::kMember;
}

}  // namespace stepmortem
