// reaper LOG COMMAND...: runs COMMAND, and when that ends, or on SIGTERM, SIGINT, SIGHUP or the
// death of its own parent, kills every process that COMMAND started, daemons included.
// It adopts what daemonises, so LOG gets "PID WAIT_STATUS" for each slurmstepd too.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/base/clock.h"
#include "common/base/console.h"
#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// Killing a child makes its children ours, so the rounds work down the tree.
bool kill_descendants() {
  const auto deadline = Deadline::after(std::chrono::seconds(20));
  while (!deadline.passed()) {
    for (const auto& name : list_directory("/proc").value_or({})) {
      const auto process = read_process_status(parse_integer<pid_t>(name).value_or(0));
      if (process && process->parent == getpid()) kill(process->pid, SIGKILL);
    }
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    if (reaped < 0) return true;
    sleep_for(std::chrono::milliseconds(2));
  }
  complain("some processes outlived SIGKILL");
  return false;
}

// Returns the exit status that a shell would give for `command`.
int reap_until_done(pid_t command, const sigset_t& signals, int log) {
  for (;;) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) return 128 + signal;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      write_all(log, format("{} {}\n", pid, status));
      if (pid == command) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

int supervise(const char* log_path, char** command) {
  sigset_t signals;
  sigset_t original;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &original);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const UniqueFd log(open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));

  const pid_t pid = fork();
  if (pid < 0) return 1;
  if (pid == 0) {
    sigprocmask(SIG_SETMASK, &original, nullptr);
    execvp(command[0], command);
    complain(errno_error("run", command[0]).message);
    _exit(127);
  }
  const int status = reap_until_done(pid, signals, log.get());
  return kill_descendants() ? status : 1;
}

}  // namespace
}  // namespace stepmortem

int main(int argc, char** argv) {
  if (argc < 3) {
    stepmortem::complain("usage: reaper LOG COMMAND...");
    return 2;
  }
  return stepmortem::supervise(argv[1], argv + 2);
}
