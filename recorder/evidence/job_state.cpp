#include "recorder/evidence/job_state.h"

#include <sys/wait.h>

#include "common/events/job_query.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A Prolog that fails on another node ends the step within this time.
constexpr Duration kLongestLaunch = 10s;

bool was_killed(WatchedStep& step) {
  return step.got_sigterm || any_of(step.facts().tasks, [](const auto& entry) {
           const int status = entry.second.wait_status.value_or(0);
           return WIFSIGNALED(status) &&
                  (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGKILL);
         });
}

// The second node asks too, since the first may be the one that has died.
bool should_ask(WatchedStep& step) {
  if (step.id().step == kBatchStep) return step.failed || step.got_sigterm;
  return step.facts().node_index <= 1 && !step.job->batch_step && was_killed(step);
}

// Until the last Epilog has ended it says COMPLETING, which is then all that is recorded.
event::JobState wait_for_state(const Config& config, std::uint32_t job) {
  event::JobState reported;
  for (const Duration pause : {200ms, 600ms, 2000ms}) {
    sleep_for(pause);
    const auto answer = ask_controller(config, job, Deadline::after(3s));
    if (!answer) break;
    reported = *answer;
    if (shows_end_of_run(reported.state()) || reported.reason() == SlurmReason::kTimeLimit ||
        reported.reason() == SlurmReason::kNonZeroExitCode)
      break;
  }
  return reported;
}

// A requeue gives no reason, and a failed Prolog looks like a cancel.
bool suspects_a_node(const event::JobState& reported, int run, bool launch_was_cut) {
  return reported.state() == SlurmState::kNodeFail || reported.reason() == SlurmReason::kNodeDown ||
         was_requeued(reported, run) ||
         (launch_was_cut && (reported.state() == SlurmState::kCancelled ||
                             reported.state() == SlurmState::kCompleting));
}

}  // namespace

void record_job_state(const StepPointer& step) {
  const RecordedStep& facts = step->facts();
  if (facts.node_count > 1 && step->id().step != kBatchStep &&
      wall_time() - facts.started < kLongestLaunch && was_killed(*step))
    step->job->launch_was_cut = true;
  if (!should_ask(*step)) return;
  const auto ask = [step, run = facts.restart.value_or(0), nodes = facts.job_nodes] {
    event::JobState reported = wait_for_state(step->config(), step->id().job);
    if (suspects_a_node(reported, run, step->job->launch_was_cut))
      reported.nodes_out = ask_for_nodes_out(step->config(), nodes, Deadline::after(3s));
    reported.nodes.clear();  // The step's start has them.
    return reported;
  };
  const auto record = [step](const Result<event::JobState>& reported) {
    if (reported && !reported->state_name.empty()) step->write(*reported);
  };
  step->submit(question("controller", 18s, as_root<event::JobState>(ask), record), 8);
}

}  // namespace stepmortem
