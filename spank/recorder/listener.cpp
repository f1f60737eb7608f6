#include "spank/recorder/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/events/recorder_socket.h"

namespace stepmortem {

Result<Listener> Listener::open(const Config& config) {
  const auto address = recorder_address(config);
  if (!address) return address.error();
  Listener listener;
  listener.path_ = address->sun_path;

  auto lock = take_recorder_lock(config);
  if (!lock) return lock.error();
  listener.lock_ = std::move(*lock);

  unlink(listener.path_.c_str());  // Left by a recorder that was killed.
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const mode_t earlier_mask = umask(0177);
  const bool bound =
      fd && bind(fd.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) == 0;
  umask(earlier_mask);
  if (!bound || listen(fd.get(), SOMAXCONN) != 0) return errno_error("listen on", listener.path_);
  listener.socket_ = std::move(fd);
  return listener;
}

Listener::~Listener() {
  if (socket_) unlink(path_.c_str());
}

Result<Connection> Listener::accept() {
  for (;;) {
    UniqueFd fd(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!fd) return errno_error("accept on", path_);
    ucred peer{};
    socklen_t size = sizeof peer;
    // The socket's mode says the same, but a peer decides what root will trace.
    if (getsockopt(fd.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid()) {
      return Connection{std::move(fd), peer.pid};
    }
  }
}

}  // namespace stepmortem
