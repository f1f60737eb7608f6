#include "spank/user_notices.h"

#include <sys/wait.h>

#include "common/base/exit_status.h"
#include "spank/spank.h"

namespace stepmortem {
namespace {

// A shell exits with 128 plus the signal that ended its command.
bool shows_a_crash(int status) {
  return is_crash_signal(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128);
}

}  // namespace

bool UserNotices::take_packets(Deadline deadline) {
  char buffer[kMaxRecorderMessage];
  for (;;) {
    const auto packet = recorder_.receive(buffer, sizeof buffer, deadline);
    if (packet.empty()) return false;
    if (packet[0] == kCrashSeenPacket) crash_seen_ = true;
    if (packet[0] == kTroubleSeenPacket) trouble_seen_ = true;
    if (packet[0] != kNoticesPacket) continue;
    for (const auto line : split(packet.substr(1), '\n')) {
      if (!line.empty())
        slurm_spank_log("stepmortem: %.*s", static_cast<int>(line.size()), line.data());
    }
    return true;
  }
}

void UserNotices::pass_on_at_exit(int wait_status) {
  // This prints answers that came too late for an earlier task.
  while (take_packets(Deadline::after({}))) continue;
  const bool has_crashed = crash_seen_ || shows_a_crash(wait_status);
  const bool is_batch = writer_.origin().step->step == kBatchStep;
  if (!has_crashed && !(is_batch && (trouble_seen_ || wait_status != 0))) return;
  const auto deadline = Deadline::after(has_crashed ? time_left_ : kLastLineTimeout);
  if (deadline.passed() || !recorder_.send_message(writer_, message::TaskFailed{true})) return;
  take_packets(deadline);
  crash_seen_ = false;
  time_left_ = deadline.remaining();
}

}  // namespace stepmortem
