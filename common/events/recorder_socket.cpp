#include "common/events/recorder_socket.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "common/base/process.h"

namespace stepmortem {
namespace {

std::string recorder_lock_path(const Config& config) {
  return config.run_dir + "/recorder.lock";
}

}  // namespace

Result<UniqueFd> take_recorder_lock(const Config& config) {
  const auto path = recorder_lock_path(config);
  UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!fd) return errno_error("open", path);
  // This is a POSIX record lock, because others can ask who holds one without taking it.
  struct flock whole_file = {F_WRLCK, SEEK_SET};
  if (fcntl(fd.get(), F_SETLK, &whole_file) != 0) {
    return Error{format("another recorder is using {}", config.run_dir)};
  }
  return fd;
}

bool recorder_is_running(const Config& config) {
  const auto fd = open_regular_file(recorder_lock_path(config));
  struct flock holder = {F_RDLCK, SEEK_SET};
  if (!fd || fcntl(fd->get(), F_GETLK, &holder) != 0 || holder.l_type == F_UNLCK) return false;
  const auto process = read_process_status(holder.l_pid);
  return !process || process->state != 'T';
}

Result<sockaddr_un> recorder_address(const Config& config) {
  return socket_address(recorder_socket_path(config));
}

Result<sockaddr_un> socket_address(const std::string& path) {
  sockaddr_un address{};
  if (path.size() >= sizeof address.sun_path) {
    return Error{format("{} is too long for a socket; choose a shorter RunDir", path)};
  }
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, path.size());
  return address;
}

UniqueFd connect_to_recorder(const sockaddr_un& address) {
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (fd && connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fd.reset();
  }
  return fd;
}

}  // namespace stepmortem
