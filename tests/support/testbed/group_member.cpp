// group_member join|leave|describe [DEVICE]: does to the IPoIB broadcast group what the kernel
// would, or prints the port's LID, subnet manager LID and GID. It shares no code with the
// product, so that the tests check that against a second reading of the specification.
#include <arpa/inet.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

void describe(const umad_port_t& port) {
  std::printf("0x%x 0x%x ", port.base_lid, port.sm_lid);
  const char* separator = "";
  for (const std::uint64_t half : {be64toh(port.gid_prefix), be64toh(port.port_guid)}) {
    for (int shift = 48; shift >= 0; shift -= 16) {
      std::printf("%s%04x", separator, static_cast<unsigned>(half >> shift) & 0xffff);
      separator = ":";
    }
  }
  std::printf("\n");
}

bool change_membership(const umad_port_t& port, std::uint8_t method) {
  const int fd = umad_open_port(port.ca_name, port.portnum);
  const int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, nullptr);
  if (fd < 0 || agent < 0) return false;

  std::vector<char> buffer(umad_size() + sizeof(umad_sa_packet));
  auto* packet = static_cast<umad_sa_packet*>(umad_get_mad(buffer.data()));
  packet->mad_hdr.base_version = UMAD_BASE_VERSION;
  packet->mad_hdr.mgmt_class = UMAD_CLASS_SUBN_ADM;
  packet->mad_hdr.class_version = UMAD_SA_CLASS_VERSION;
  packet->mad_hdr.method = method;
  packet->mad_hdr.tid = htobe64(1);
  packet->mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC);
  packet->comp_mask = htobe64(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
                              UMAD_SA_MCM_COMP_MASK_JOIN_STATE);
  umad_sa_mcmember_record record{};
  inet_pton(AF_INET6, "ff12:401b:ffff::ffff:ffff", record.mgid);
  std::memcpy(record.portgid, &port.gid_prefix, 8);
  std::memcpy(record.portgid + 8, &port.port_guid, 8);
  record.scope_state = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
  std::memcpy(packet->data, &record, sizeof record);

  umad_set_addr(buffer.data(), static_cast<int>(port.sm_lid), 1, 0, static_cast<int>(UMAD_QKEY));
  int length = sizeof(umad_sa_packet);
  return umad_send(fd, agent, buffer.data(), length, 1000, 3) == 0 &&
         umad_recv(fd, buffer.data(), &length, 5000) >= 0 && umad_status(buffer.data()) == 0 &&
         packet->mad_hdr.status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view verb = argc > 1 ? argv[1] : "";
  umad_port_t port{};
  if (umad_init() != 0 || umad_get_port(argc > 2 ? argv[2] : "ibsim0", 1, &port) != 0) {
    std::fputs("group_member: no such port\n", stderr);
    return 1;
  }
  if (verb == "describe") {
    describe(port);
    return 0;
  }
  if (verb == "join" && change_membership(port, UMAD_METHOD_SET)) return 0;
  if (verb == "leave" && change_membership(port, UMAD_SA_METHOD_DELETE)) return 0;
  std::fputs("group_member: the subnet administrator did not agree\n", stderr);
  return 1;
}
