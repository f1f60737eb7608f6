#include "recorder/hangs/final_samples.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestWaitForACpuToDie = 2s;
constexpr std::size_t kMostEndLooksOfAJob = 64;

// Against a mass cancel: a node looks at this many short jobs at once, and then at one each period.
constexpr int kShortJobsAtOnce = 8;
constexpr Duration kShortJobPeriod = 10s;
constexpr Duration kLongJob = 5min;

bool is_main(const LookedProcess& process) {
  return process.role == ProcessRole::kMain;
}

void record_stacks(WatchedStep& step, const Result<event::NodeStacks>& node) {
  if (!node)
    return step.note(
        format("The stacks at the step's end could not be taken: {}.", node.error().message));
  const auto is_own = [](auto& group) { return group.role != event::ThreadRole::kOther; };
  if (!any_of(node->seen.groups, is_own)) return;
  for (const auto& stack : node->stacks) {
    if (step.stacks.insert(stack.id).second) step.write(stack);
  }
  step.write(node->seen);
  for (const auto& note : node->notes) step.note(note);
}

}  // namespace

bool EndLooks::take_room(WatchedJob& job, Duration step_age) {
  if (job.end_looks == kMostEndLooksOfAJob) return false;
  if (job.end_looks == 0 && step_age < kLongJob) {
    const Duration paid_until = std::max(paid_until_, uptime()) + kShortJobPeriod;
    if (paid_until > uptime() + kShortJobsAtOnce * kShortJobPeriod) return false;
    paid_until_ = paid_until;
  }
  ++job.end_looks;
  return true;
}

bool EndLooks::add(EndLook look, Duration step_age) {
  const auto can_be_seen = [](const LookedProcess& process) {
    return is_main(process) && (!process.has_exited || !process.trapped.empty());
  };
  if (!any_of(look.request->processes, can_be_seen)) return false;
  if (!take_room(*look.step->job, step_age)) {
    look.step->note("No stacks were taken at the step's end, as too many ended at once.");
    return false;
  }
  // The step may end before that event is written.
  look.step->job->take_note_of(event_of(event::StepStacks()));
  look.latest_at = uptime() + kLongestWaitForACpuToDie;
  waiting_.push_back(std::move(look));
  return true;
}

bool EndLooks::is_ready(EndLook& look) const {
  bool awaits_a_trap = false;
  for (auto& process : look.request->processes) {
    const pid_t pid = process.known.pid;
    SignalTraps::Traps& traps = look.traps[pid];
    process.trapped.merge(SignalTraps::take(traps, tracepoints_));
    awaits_a_trap |= is_main(process) && traps[pid] && process.trapped.count(pid) == 0;
  }
  return !awaits_a_trap || uptime() >= look.latest_at;
}

void EndLooks::look_at_end(const EndLook& look) {
  const StepPointer step = look.step;
  helpers_.submit(look_errand(
                      step->user_lane("last looks"), look.request,
                      [](const Look& done, int output) {
                        write_all(output, encode_answer(Result(done.stacks)));
                      },
                      [step](const std::string& output, const Result<void>& outcome) {
                        // Letting go of a container's mounts can hang, after the answer.
                        record_stacks(*step, outcome || ends_with(output, "\n")
                                                 ? decode_answer<event::NodeStacks>(output)
                                                 : outcome.error());
                      }),
                  2);
}

void EndLooks::advance() {
  waiting_.remove_if([&](EndLook& look) {
    const bool is_due = is_ready(look);
    if (is_due) look_at_end(look);
    return is_due;
  });
}

void EndLooks::add_waits(Waiting& waiting) const {
  for (const auto& look : waiting_) waiting.until(look.latest_at);
}

}  // namespace stepmortem
