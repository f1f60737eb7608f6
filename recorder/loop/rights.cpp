#include "recorder/loop/rights.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/events/spool.h"
#include "common/events/step_hold.h"

namespace stepmortem {
namespace {

// Only the user may signal the fork. No Epilog sees us as that user, since we hold the step.
void kill_as(uid_t uid, pid_t child) {
  const uid_t own = geteuid();
  if (seteuid(uid) != 0) return;
  kill(child, SIGKILL);
  if (seteuid(own) != 0) _exit(1);
}

}  // namespace

Result<UserFork> UserFork::give_up_root(const JobUser& user) {
  UserFork rights(user);
  if (auto file = open_regular_file(user.step_file)) rights.step_file_ = std::move(*file);
  const auto taken = take_file_rights_of(user.uid, user.gid, MayBecomeUser::kYes);
  if (!taken) return taken.error();
  return rights;
}

void UserFork::as_job_user_in_full(const std::function<void()>& work) const {
  const int step = step_file_.get();
  // A zombie shows in ps too, so we collect the fork's children ourselves.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = hold_step(step) && has_live_writer(step) ? fork() : -1;
  if (child == 0) {
    if (become_user(user_.uid, user_.gid) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) work();
    _exit(0);
  }
  // The kernel ends this wait at our own time limit.
  for (bool is_to_kill = child > 0; child > 0;) {
    const pid_t ended = waitpid(-1, nullptr, WNOHANG);
    if (ended < 0) break;
    if (ended == child) is_to_kill = false;
    if (is_to_kill && step_wants_to_end(step)) {
      kill_as(user_.uid, child);
      is_to_kill = false;
    }
    if (ended == 0) sleep_for(std::chrono::milliseconds(2));
  }
  release_step(step);
}

}  // namespace stepmortem
