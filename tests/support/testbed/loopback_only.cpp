// This is preloaded into the test cluster. Slurm has no setting that keeps all its listeners,
// srun's included, off the machine's real addresses.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

extern "C" [[gnu::visibility("default")]] int bind(int fd, const sockaddr* addr,
                                                   socklen_t len) noexcept {
  sockaddr_in loopback{};
  if (addr->sa_family == AF_INET && len >= sizeof loopback) {
    std::memcpy(&loopback, addr, sizeof loopback);
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return static_cast<int>(syscall(SYS_bind, fd, &loopback, sizeof loopback));
  }
  return static_cast<int>(syscall(SYS_bind, fd, addr, len));
}
