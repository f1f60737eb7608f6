#include "common/events/recorder_socket.h"

#include <sys/socket.h>

#include "common/base/text.h"
#include "common/events/layout.h"

namespace stepmortem {

Result<sockaddr_un> recorder_address(const Config& config) {
  const std::string path = recorder_socket_path(config);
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
