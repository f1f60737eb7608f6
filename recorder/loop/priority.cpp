#include "recorder/loop/priority.h"

#include <sched.h>
#include <sys/resource.h>

#include <csignal>

#include "common/base/files.h"

namespace stepmortem {
namespace {

constexpr sched_param kOrdinary{0}, kLowestRealTime{1};

bool is_real_time(int policy) {
  return (policy & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
}

void give_priority_up(int /*signal*/) {
  sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &kOrdinary);
}

}  // namespace

void take_priority_over_jobs() {
  constexpr rlimit kLongestRun{500000, RLIM_INFINITY};
  signal(SIGXCPU, give_priority_up);
  if (setrlimit(RLIMIT_RTTIME, &kLongestRun) == 0 &&
      sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &kLowestRealTime) == 0) {
    return;
  }
  // Real-time scheduling is often forbidden in a cgroup.
  give_priority_up(0);
  setpriority(PRIO_PROCESS, 0, -20);
}

void share_priority_with(pid_t child) {
  if (!has_real_time_priority() || sched_setscheduler(child, SCHED_FIFO, &kLowestRealTime) != 0)
    setpriority(PRIO_PROCESS, static_cast<id_t>(child), -20);
}

bool has_real_time_priority() {
  return is_real_time(sched_getscheduler(0));
}

UnpreemptedRead::UnpreemptedRead()
    : former_policy_(sched_getscheduler(0)),
      is_raised_(!is_real_time(former_policy_) &&
                 sched_setscheduler(0, SCHED_FIFO, &kLowestRealTime) == 0) {}

UnpreemptedRead::~UnpreemptedRead() {
  if (is_raised_) sched_setscheduler(0, former_policy_, &kOrdinary);
}

std::string read_file_of_process(const std::string& path, std::size_t limit) {
  const UnpreemptedRead unpreempted;
  return read_file(path, limit).value_or("");
}

}  // namespace stepmortem
