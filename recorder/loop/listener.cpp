#include "recorder/loop/listener.h"

#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/console.h"
#include "common/events/recorder_socket.h"

namespace stepmortem {
namespace {

std::pair<dev_t, ino_t> identity_of_file(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

}  // namespace

Result<Listener> Listener::open(const Config& config) {
  const auto address = recorder_address(config);
  if (!address) return address.error();
  Listener listener;
  listener.path_ = address->sun_path;

  auto lock = take_recorder_lock(config);
  if (!lock) return lock.error();
  listener.lock_ = std::move(*lock);

  unlink(listener.path_.c_str());  // A recorder that was killed leaves its socket behind.
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const mode_t earlier_mask = umask(0177);
  const bool bound =
      fd && bind(fd.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) == 0;
  umask(earlier_mask);
  if (!bound || listen(fd.get(), SOMAXCONN) != 0) return errno_error("listen on", listener.path_);
  listener.socket_ = std::move(fd);
  listener.socket_file_ = identity_of_file(listener.path_);
  listener.watch_files(config);
  return listener;
}

// The content of RunDir is not watched, since every health check writes there and would wake an
// idle node. A file that is in use reports its removal as IN_ATTRIB, because its link count
// changes.
void Listener::watch_files(const Config& config) {
  changes_.reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const auto watch = [&](const std::string& path, std::uint32_t events) {
    return changes_ && inotify_add_watch(changes_.get(), path.c_str(), events) >= 0;
  };
  if (!watch(path_, IN_ATTRIB | IN_MOVE_SELF) ||
      !watch(format("/proc/self/fd/{}", lock_.get()), IN_ATTRIB)) {
    return complain(errno_error("watch", path_).message +
                    "; restart the recorder if it is removed");
  }
  for (std::filesystem::path folder = config.run_dir; folder.has_relative_path();
       folder = folder.parent_path()) {
    watch(folder, IN_MOVE_SELF);
  }
}

bool Listener::owns_socket_file() const {
  return socket_ && identity_of_file(path_) == socket_file_;
}

bool Listener::is_in_place() {
  alignas(inotify_event) char changes[4096];
  if (read(changes_.get(), changes, sizeof changes) <= 0) return true;
  struct stat lock {};
  return owns_socket_file() && fstat(lock_.get(), &lock) == 0 && lock.st_nlink > 0;
}

Listener::~Listener() {
  if (owns_socket_file()) unlink(path_.c_str());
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
