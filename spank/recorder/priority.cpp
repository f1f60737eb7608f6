#include "spank/recorder/priority.h"

#include <sched.h>
#include <sys/resource.h>

#include <csignal>

namespace stepmortem {
namespace {

void give_priority_up(int /*signal*/) {
  const sched_param ordinary{};
  sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &ordinary);
}

}  // namespace

void take_priority_over_jobs() {
  constexpr rlimit kLongestRun{500000, RLIM_INFINITY};
  signal(SIGXCPU, give_priority_up);
  const sched_param lowest{1};
  if (setrlimit(RLIMIT_RTTIME, &kLongestRun) == 0 &&
      sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest) == 0) {
    return;
  }
  // Real-time scheduling is often forbidden in a cgroup.
  give_priority_up(0);
  setpriority(PRIO_PROCESS, 0, -20);
}

void share_priority_with(pid_t child) {
  const sched_param lowest{1};
  if (!has_real_time_priority() || sched_setscheduler(child, SCHED_FIFO, &lowest) != 0)
    setpriority(PRIO_PROCESS, static_cast<id_t>(child), -20);
}

bool has_real_time_priority() {
  return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
}

}  // namespace stepmortem
