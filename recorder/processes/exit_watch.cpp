#include "recorder/processes/exit_watch.h"

#include <arpa/inet.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace stepmortem {
namespace {

// This is PROC_EVENT_EXIT, which Linux 6.6 moved to another scope.
constexpr std::uint32_t kExitEvent = 0x80000000;
constexpr std::uint32_t kPayloadAt = sizeof(nlmsghdr) + sizeof(cn_msg);
// It holds some thousand failures, and is read at least once a second.
constexpr int kQueueBytes = 2 << 20;

// The kernel drops every other event before it is queued, so a job in which nothing fails never
// reaches the recorder.
bool accept_only_failures(int connector) {
  sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kPayloadAt + offsetof(proc_event, what)),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(kExitEvent), 0, 3),
                        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                 kPayloadAt + offsetof(proc_event, event_data.exit.exit_code)),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
                        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
                        BPF_STMT(BPF_RET | BPF_K, 0)};
  const sock_fprog program{std::size(code), code};
  return setsockopt(connector, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

void send_to_connector(int connector, proc_cn_mcast_op operation) {
  char packet[kPayloadAt + sizeof operation];
  const nlmsghdr header{sizeof packet, NLMSG_DONE, 0, 0, 0};
  cn_msg message{};
  message.id = {CN_IDX_PROC, CN_VAL_PROC};
  message.len = sizeof operation;
  std::memcpy(packet, &header, sizeof header);
  std::memcpy(packet + sizeof header, &message, sizeof message);
  std::memcpy(packet + kPayloadAt, &operation, sizeof operation);
  send(connector, packet, sizeof packet, 0);
}

}  // namespace

void ExitWatch::start() {
  if (socket_) return;
  UniqueFd connector(
      socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR));
  const sockaddr_nl group{AF_NETLINK, 0, 0, CN_IDX_PROC};
  if (!accept_only_failures(connector.get()) ||
      bind(connector.get(), reinterpret_cast<const sockaddr*>(&group), sizeof group) != 0)
    return;
  setsockopt(connector.get(), SOL_SOCKET, SO_RCVBUFFORCE, &kQueueBytes, sizeof kQueueBytes);
  send_to_connector(connector.get(), PROC_CN_MCAST_LISTEN);
  socket_ = std::move(connector);
}

// The kernel counts its listeners, and goes on making events for one that only closes its socket.
void ExitWatch::stop() {
  if (socket_) send_to_connector(socket_.get(), PROC_CN_MCAST_IGNORE);
  socket_.reset();
}

std::vector<ExitWatch::Failure> ExitWatch::take_failures() {
  // The limit keeps a job that fails without end from holding up the loop.
  constexpr int kMostAtOnce = 8192;
  std::vector<Failure> failures;
  for (int count = 0; socket_ && count < kMostAtOnce; ++count) {
    char packet[kPayloadAt + sizeof(proc_event)] = {};
    sockaddr_nl sender{};
    socklen_t size = sizeof sender;
    if (recvfrom(socket_.get(), packet, sizeof packet, 0, reinterpret_cast<sockaddr*>(&sender),
                 &size) < 0) {
      if (errno == ENOBUFS) continue;
      break;
    }
    proc_event event{};
    std::memcpy(&event, packet + kPayloadAt, sizeof event);
    const auto& exit = event.event_data.exit;
    if (sender.nl_pid == 0)
      failures.push_back({exit.process_tgid, static_cast<int>(exit.exit_code)});
  }
  return failures;
}

}  // namespace stepmortem
