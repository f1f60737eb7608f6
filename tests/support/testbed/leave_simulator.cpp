// This is preloaded beside ibsim's library. The simulator has ten places for clients, and frees one
// only from the client's exit handlers, which a forked probe does not run.
#include <cxxabi.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  abi::__cxa_finalize(nullptr);
  for (;;) syscall(SYS_exit_group, status);
}
