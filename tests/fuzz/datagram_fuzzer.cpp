// The replies of a switch and of the subnet administrator. It stands in for libibumad's port.
#include <infiniband/umad.h>

#include <cerrno>
#include <cstring>

#include "common/fabric/administrator.h"
#include "common/fabric/link_queries.h"
#include "tests/fuzz/fuzz.h"

static std::string_view replies;

int umad_open_port(const char* /*ca_name*/, int /*portnum*/) {
  return 0;
}
int umad_close_port(int /*portid*/) {
  return 0;
}
int umad_register(int /*portid*/, int /*mgmt_class*/, int /*mgmt_version*/,
                  uint8_t /*rmpp_version*/, long* /*method_mask*/) {
  return 0;
}
int umad_send(int /*portid*/, int /*agentid*/, void* /*umad*/, int /*length*/, int /*timeout_ms*/,
              int /*retries*/) {
  return 0;
}

// The buffer still holds the request, whose transaction id the reply keeps.
int umad_recv(int /*portid*/, void* umad, int* length, int /*timeout_ms*/) {
  constexpr std::size_t kIdAt = 8;
  if (replies.empty()) return -ETIMEDOUT;
  const auto reply = replies.substr(0, static_cast<std::size_t>(*length));
  replies.remove_prefix(reply.size());
  auto* datagram = static_cast<char*>(umad_get_mad(umad));
  char id[8];
  std::memcpy(id, datagram + kIdAt, sizeof id);
  std::memcpy(datagram, reply.data(), reply.size());
  std::memcpy(datagram + kIdAt, id, sizeof id);
  return 0;
}

void stepmortem::fuzz(std::string_view input) {
  Port port{"mlx5_0", 1};
  port.sm_lid = 1;
  port.gid = "fe80::1";
  MadPort mad(port, 0);
  replies = input;
  const auto name = query_description(mad, {{1}});
  require(!name || printable(*name) == *name);
  query_node(mad, {{1}});
  const auto info = query_port(mad, {{1}}, 1);
  require(!info || info->state <= PortState::kActive);
  query_error_counters(mad, 1, 1);
  replies = input;
  IpoibInterface interface;
  interface.group = "ff12:401b:ffff::ffff:ffff";
  ask_about_membership(mad, port, interface);
}
