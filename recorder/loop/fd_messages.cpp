#include "recorder/loop/fd_messages.h"

#include <sys/socket.h>

#include <cstring>

namespace stepmortem {
namespace {

struct Packet {
  Packet() {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }

  std::size_t number = 0;
  iovec data{&number, sizeof number};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{};
};

}  // namespace

FdChannel open_fd_channel() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return {};
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

void send_fd(int sender, std::size_t number, int content) {
  Packet packet;
  packet.number = number;
  cmsghdr* header = CMSG_FIRSTHDR(&packet.message);
  header->cmsg_len = CMSG_LEN(sizeof content);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &content, sizeof content);
  if (content < 0) packet.message.msg_controllen = 0;
  sendmsg(sender, &packet.message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::optional<FdMessage> receive_fd(int receiver) {
  Packet packet;
  const ssize_t size = recvmsg(receiver, &packet.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* header = CMSG_FIRSTHDR(&packet.message);
  if (size != sizeof packet.number) return std::nullopt;
  int content = -1;
  if (header) std::memcpy(&content, CMSG_DATA(header), sizeof content);
  return FdMessage{packet.number, UniqueFd(content)};
}

}  // namespace stepmortem
