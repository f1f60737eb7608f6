#include "spank/signal_safe/recorder_link.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cerrno>

namespace stepmortem {
namespace {

// Yama needs this where the recorder lacks CAP_SYS_PTRACE. It covers the recorder's children.
void let_peer_trace_us(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
    prctl(PR_SET_PTRACER, peer.pid);
  }
}

}  // namespace

bool RecorderLink::send(std::string_view message, bool allow_tracing) {
  const auto try_send = [&] {
    if (!socket_) return false;
    if (allow_tracing) let_peer_trace_us(socket_.get());
    return ::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL) > 0;
  };
  if (try_send()) return true;
  errno = ENOTCONN;
  // Under contain_spank, hooks run in a child that shares our memory but not our descriptors. The
  // number of a socket from there would later stand for one of Slurm's own files.
  if (getpid() != slurmstepd_) return false;
  // The recorder may have started, or restarted, since the last message.
  if (address_.sun_family == AF_UNIX) socket_ = connect_to_recorder(address_);
  return try_send();
}

void RecorderLink::request_trace(EventWriter& writer, pid_t crashed_thread) {
  if (!send_message(writer, message::Crashed{crashed_thread}, true)) return;
  const auto deadline = Deadline::after(kCrashAnswerTimeout);
  char first = 0;
  while (!receive(&first, 1, deadline).empty() && first != kTracedPacket) continue;
}

std::string_view RecorderLink::receive(char* buffer, std::size_t size, Deadline deadline) {
  while (socket_) {
    const ssize_t got = recv(socket_.get(), buffer, size, MSG_DONTWAIT);
    if (got > 0) return {buffer, static_cast<std::size_t>(got)};
    if (got == 0 || (errno != EAGAIN && errno != EINTR) || deadline.passed()) break;
    pollfd answer{socket_.get(), POLLIN, 0};
    poll(&answer, 1, deadline.poll_timeout());
  }
  return {};
}

}  // namespace stepmortem
