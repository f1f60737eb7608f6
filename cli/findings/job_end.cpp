#include "cli/findings/job_end.h"

#include <sys/wait.h>

#include "common/base/ranges.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// The controller's clock may be this far ahead of the node's.
constexpr std::chrono::seconds kControllersLead{10};

struct WayToEnd {
  SlurmState state;
  std::string_view notice;  // This follows "DUE TO" in slurmstepd's notice.
  std::string_view how;
};

constexpr WayToEnd kWaysToEnd[] = {
    {SlurmState::kCancelled, "SIGNAL", "was cancelled"},
    {SlurmState::kTimeout, "TIME LIMIT", "reached its time limit"},
    {SlurmState::kDeadline, "", "reached its deadline"},
    {SlurmState::kPreempted, "PREEMPTION", "was preempted"},
    {SlurmState::kRequeued, "JOB REQUEUE", "was requeued"},
    {SlurmState::kNodeFail, "NODE FAILURE", "was ended because Slurm lost one of its nodes"}};
constexpr WayToEnd kStillCompleting{SlurmState::kCompleting, "",
                                    "was cancelled, requeued or preempted"};

constexpr Duration kNoTime = Duration::max();

struct EndOfRun {
  const WayToEnd* way = nullptr;
  Duration time = kNoTime;  // Slurm gives it only in whole seconds.
};

EndOfRun read_controllers_answer(const NodeStep& node_step,
                                 const Recorded<event::JobState>& answer) {
  const SlurmReason reason = answer->reason();
  const bool is_this_run = answer->restarts.value_or(0) <= *node_step.restart;
  const auto state = !is_this_run                                ? SlurmState::kRequeued
                     : reason == SlurmReason::kTimeLimit         ? SlurmState::kTimeout
                     : reason == SlurmReason::kNodeDown          ? SlurmState::kNodeFail
                     : was_requeued(*answer, *node_step.restart) ? SlurmState::kRequeued
                                                                 : answer->state();
  EndOfRun end{first_of(kWaysToEnd, [&](const WayToEnd& way) { return way.state == state; })};
  // A slow Epilog hides the state behind COMPLETING. But if a script's exit status ends its job,
  // the reason is NonZeroExitCode at once. So if the script failed and there is no reason, Slurm
  // had ended the job before that.
  const Task* script = script_of(node_step);
  if (state == kStillCompleting.state && reason == SlurmReason::kNone && script &&
      WIFEXITED(*script->wait_status) && *script->wait_status != 0) {
    end.way = &kStillCompleting;
  }
  // If the job is pending again, Slurm's end time is the one that it expects for the next run.
  const auto seconds = answer->end_seconds;
  if (state != SlurmState::kRequeued && seconds > 0 &&
      *seconds <= (answer.time + kControllersLead) / std::chrono::seconds(1))
    end.time = std::chrono::seconds(*seconds);
  return end;
}

// slurmstepd prints the notice of a cancel for any SIGTERM, even for the warning that
// --signal=B:TERM@600 sends. If the script ran on for long afterwards, it was such a warning.
bool was_only_a_signal(const NodeStep& node_step, const EndOfRun& notice) {
  const Task* script = script_of(node_step);
  return (script && notice.time <= script->ended - kLongestShutdown);
}

EndOfRun read_notice(std::uint32_t job, const NodeStep& node_step) {
  if (ended_by_itself(node_step)) return {};  // Anybody can print such a notice.
  for (const auto& log : node_step.logs) {
    for (const auto& finding : log->findings) {
      const bool is_lost_node = finding.kind == kind::kNodeFailure;
      if (finding.kind != kind::kJobEnded && !is_lost_node) continue;
      const FindingFacts facts = read_facts(finding.fields);
      // A notice about one step does not count, because MPI_Abort and the step's own time limit
      // also lead to one.
      if (facts.job != job || !facts.step.empty()) continue;
      // Before Slurm 25.05, the notice of a plain cancel gives no reason.
      const auto reason = is_lost_node                  ? "NODE FAILURE"
                          : facts.cancel_reason.empty() ? "SIGNAL"
                                                        : facts.cancel_reason;
      EndOfRun end{first_of(kWaysToEnd, [&](const WayToEnd& way) {
        return !way.notice.empty() && starts_with(reason, way.notice);
      })};
      const Duration at = facts.cancelled_at.value_or(Duration()) + log.correction;
      if (at > node_step.started - std::chrono::seconds(1) && at <= log.time) end.time = at;

      if (end.way && !(reason == "SIGNAL" && was_only_a_signal(node_step, end))) return end;
    }
  }
  return {};
}

Duration find_time_of_end(Duration reported, const NodeStep& node_step,
                          const std::set<Duration>& sigterms) {
  // In `srun app || scontrol requeue`, the crash and the requeue fall into the same second. The
  // time of slurmstepd's SIGTERM is exact, and so puts them in order.
  const auto signal = sigterms.lower_bound(reported);
  if (signal != sigterms.end() && *signal - reported < std::chrono::seconds(2)) reported = *signal;
  // Slurm ended the job before the script exited, or else the script's status would have ended it.
  // So a time shortly after that exit only shows that the controller's clock is ahead.
  const Task* script = script_of(node_step);
  if (script && (reported == kNoTime ||
                 (reported > script->ended && reported < script->ended + kControllersLead)))
    return script->ended;
  return reported;
}

}  // namespace

const Task* script_of(const NodeStep& node_step) {
  const bool has_ended = node_step.step == kBatchStep && !node_step.tasks.empty() &&
                         node_step.tasks.begin()->second.wait_status;
  return has_ended ? &node_step.tasks.begin()->second : nullptr;
}

const Recorded<event::JobState>* best_answer(const NodeStep& node_step) {
  const auto is_final = [](const auto& one) { return shows_end_of_run(one->state()); };
  const auto* final_one = first_of(node_step.job_states, is_final);
  return final_one || node_step.job_states.empty() ? final_one : &node_step.job_states.front();
}

bool ended_by_itself(const NodeStep& node_step) {
  const auto* answer = best_answer(node_step);
  if (!answer || read_controllers_answer(node_step, *answer).way) return false;
  return has(std::array{SlurmState::kFailed, SlurmState::kCompleted, SlurmState::kOutOfMemory},
             (*answer)->state()) ||
         (*answer)->reason() == SlurmReason::kNonZeroExitCode;
}

std::optional<JobFinding> judge_job_end(std::uint32_t job, const NodeStep& node_step,
                                        const std::set<Duration>& sigterms) {
  const auto* answer = best_answer(node_step);
  EndOfRun end = answer ? read_controllers_answer(node_step, *answer) : EndOfRun();
  if (const EndOfRun notice =
          node_step.step == kBatchStep ? read_notice(job, node_step) : EndOfRun();
      notice.way) {
    if (!end.way || end.time == kNoTime) end.time = notice.time;
    if (!end.way || end.way == &kStillCompleting) end.way = notice.way;
  }
  if (!end.way) return std::nullopt;
  end.time = find_time_of_end(end.time, node_step, sigterms);
  // An srun that made its own allocation cancels it when a task fails, in the same second. So the
  // time of such a cancel must not excuse the failure.
  if (end.way->state == SlurmState::kCancelled && node_step.step != kBatchStep) end.time = kNoTime;
  JobFinding finding({kind::kJobEnded, format("the job {}", end.way->how), ""}, {node_step.node},
                     *node_step.restart, end.time == kNoTime ? node_step.last_seen : end.time);

  finding.fields["state"] = name_of(end.way->state);
  finding.ended_as = end.way->state;
  finding.is_timed = end.time != kNoTime;
  return finding;
}

}  // namespace stepmortem
