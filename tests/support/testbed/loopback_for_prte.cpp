// This is preloaded into the test cluster. The daemons of Open MPI 5 refuse to talk over a loopback
// interface, yet need one for their clients. So they are shown lo a second time, as an ordinary
// interface.
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>

namespace {

constexpr char kTwin[IFNAMSIZ] = "lo:twin";

int ask_kernel(int fd, unsigned long request, void* argument) {
  return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
}

int list_with_twin(int fd, ifconf& list) {
  constexpr int kEntry = sizeof(ifreq);
  const int room = list.ifc_len;
  if (ask_kernel(fd, SIOCGIFCONF, &list) != 0) return -1;
  if (!list.ifc_req || list.ifc_len + kEntry > room) return 0;
  const int count = list.ifc_len / kEntry;
  for (int index = 0; index < count; ++index) {
    if (std::strcmp(list.ifc_req[index].ifr_name, "lo") != 0) continue;
    list.ifc_req[count] = list.ifc_req[index];
    std::memcpy(list.ifc_req[count].ifr_name, kTwin, sizeof kTwin);
    list.ifc_len += kEntry;
    break;
  }
  return 0;
}

int describe_twin(int fd, unsigned long request, ifreq& interface) {
  std::strcpy(interface.ifr_name, "lo");
  const int result = ask_kernel(fd, request, &interface);
  std::memcpy(interface.ifr_name, kTwin, sizeof kTwin);
  if (request == SIOCGIFFLAGS) interface.ifr_flags &= ~IFF_LOOPBACK;
  return result;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (std::strncmp(program_invocation_short_name, "prte", 4) == 0) {
    if (request == SIOCGIFCONF) return list_with_twin(fd, *static_cast<ifconf*>(argument));
    auto* interface = static_cast<ifreq*>(argument);
    const bool names_one = request >= SIOCGIFFLAGS && request <= SIOCGIFINDEX;
    if (names_one && std::strcmp(interface->ifr_name, kTwin) == 0)
      return describe_twin(fd, request, *interface);
  }
  return ask_kernel(fd, request, argument);
}
