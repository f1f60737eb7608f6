#include "common/base/exit_status.h"

#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "common/base/text.h"

namespace stepmortem {

std::string signal_name(int signal) {
  // glibc has sigabbrev_np only since 2.32.
  static constexpr std::pair<int, const char*> kNames[] = {
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
      {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
      {SIGXFSZ, "SIGXFSZ"}, {SIGSYS, "SIGSYS"}};
  const auto* known = first_of(kNames, [&](const auto& entry) { return entry.first == signal; });
  return known ? known->second : format("signal {}", signal);
}

bool is_crash_signal(int signal) {
  return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGFPE ||
         signal == SIGILL || signal == SIGTRAP;
}

std::string describe_wait_status(int status, bool of_several) {
  if (WIFSIGNALED(status))
    return format("{} killed by {}", of_several ? "were" : "was", signal_name(WTERMSIG(status)));
  return format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace stepmortem
