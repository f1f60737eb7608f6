#include "cli/findings/job_end.h"

#include <sys/wait.h>

#include "common/base/ranges.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// The controller's clock may be this far ahead of the node's.
constexpr std::chrono::seconds kControllersLead{10};

struct WayToEnd {
  std::string_view state;   // As squeue prints it.
  std::string_view notice;  // What follows "DUE TO" in slurmstepd's notice.
  std::string_view how;
};

constexpr WayToEnd kWaysToEnd[] = {
    {"CANCELLED", "SIGNAL", "was cancelled"},
    {"TIMEOUT", "TIME LIMIT", "reached its time limit"},
    {"DEADLINE", "", "reached its deadline"},
    {"PREEMPTED", "PREEMPTION", "was preempted"},
    {"REQUEUED", "JOB REQUEUE", "was requeued"},
    {"NODE_FAIL", "NODE FAILURE", "was ended because Slurm lost one of its nodes"}};
constexpr WayToEnd kStillCompleting{"COMPLETING", "", "was cancelled, requeued or preempted"};

constexpr Duration kUntold = Duration::max();

struct EndOfRun {
  const WayToEnd* way = nullptr;
  Duration time = kUntold;  // Cut to the second.
};

EndOfRun read_controllers_answer(const NodeStep& part, const Fact<event::JobState>& answer) {
  const std::string& reason = answer->reason;
  const bool is_this_run = answer->restarts.value_or(0) <= *part.restart;
  const auto state = !is_this_run                           ? "REQUEUED"
                     : reason == "TimeLimit"                ? "TIMEOUT"
                     : reason == "NodeDown"                 ? "NODE_FAIL"
                     : was_requeued(*answer, *part.restart) ? "REQUEUED"
                                                            : answer->state;
  EndOfRun end{first_of(kWaysToEnd, [&](const WayToEnd& way) { return way.state == state; })};
  // A slow Epilog hides the state behind COMPLETING. But if a script's exit status ends its job,
  // the reason is NonZeroExitCode at once; with none, the job had been ended before.
  const Task* script = script_of(part);
  if (state == kStillCompleting.state && reason == "None" && script &&
      WIFEXITED(*script->wait_status) && *script->wait_status != 0) {
    end.way = &kStillCompleting;
  }
  // For a job that is pending again, it is the end that is expected of the next run.
  const auto seconds = answer->end_seconds;
  if (state != "REQUEUED" && seconds > 0 &&
      *seconds <= (answer.time + kControllersLead) / std::chrono::seconds(1))
    end.time = std::chrono::seconds(*seconds);
  return end;
}

// slurmstepd prints the notice of a cancel for any SIGTERM, as that of --signal=B:TERM@600.
bool was_only_a_signal(const NodeStep& part, const EndOfRun& notice) {
  const Task* script = script_of(part);
  return (script && notice.time <= script->ended - kLongestShutdown);
}

EndOfRun read_notice(std::uint32_t job, const NodeStep& part) {
  if (ended_by_itself(part)) return {};  // Anybody can print one.
  for (const auto& log : part.logs) {
    for (const auto& finding : log->findings) {
      const Json& fields = finding.fields;
      const bool is_lost_node = finding.kind == kind::kNodeFailure;
      if ((finding.kind != kind::kJobEnded && !is_lost_node) || integer_at(fields, "job") != job)
        continue;
      // A step's notice also follows MPI_Abort and the step's own time limit.
      if (fields.contains("step")) continue;
      // Before Slurm 25.05, the notice of a plain cancel gives no reason.
      const auto reason = is_lost_node                ? "NODE FAILURE"
                          : fields.contains("reason") ? text_at(fields, "reason")
                                                      : "SIGNAL";
      EndOfRun end{first_of(kWaysToEnd, [&](const WayToEnd& way) {
        return !way.notice.empty() && starts_with(reason, way.notice);
      })};
      const Duration at = clock_at(fields, "at_us").value_or(Duration()) + log.correction;
      if (at > part.started - std::chrono::seconds(1) && at <= log.time) end.time = at;

      if (end.way && !(reason == "SIGNAL" && was_only_a_signal(part, end))) return end;
    }
  }
  return {};
}

Duration find_time_of_end(Duration told, const NodeStep& part, const std::set<Duration>& sigterms) {
  // In `srun app || scontrol requeue`, the crash and the end that it led to share a second.
  const auto signal = sigterms.lower_bound(told);
  if (signal != sigterms.end() && *signal - told < std::chrono::seconds(2)) told = *signal;
  // The script outlived the end, or its own status would have ended the job. No clock changes that.
  const Task* script = script_of(part);
  if (script &&
      (told == kUntold || (told > script->ended && told < script->ended + kControllersLead)))
    return script->ended;
  return told;
}

}  // namespace

const Task* script_of(const NodeStep& part) {
  const bool has_ended =
      part.step == "batch" && !part.tasks.empty() && part.tasks.begin()->second.wait_status;
  return has_ended ? &part.tasks.begin()->second : nullptr;
}

const Fact<event::JobState>* best_answer(const NodeStep& part) {
  const auto is_final = [](const auto& one) {
    return one->state != "COMPLETING" && one->state != "RUNNING";
  };
  const auto* final_one = first_of(part.job_states, is_final);
  return final_one || part.job_states.empty() ? final_one : &part.job_states.front();
}

bool ended_by_itself(const NodeStep& part) {
  const auto* answer = best_answer(part);
  if (!answer || read_controllers_answer(part, *answer).way) return false;
  return has(std::array{"FAILED", "COMPLETED", "OUT_OF_MEMORY"}, (*answer)->state) ||
         (*answer)->reason == "NonZeroExitCode";
}

std::optional<JobFinding> judge_job_end(std::uint32_t job, const NodeStep& part,
                                        const std::set<Duration>& sigterms) {
  const auto* answer = best_answer(part);
  EndOfRun end = answer ? read_controllers_answer(part, *answer) : EndOfRun();
  if (const EndOfRun notice = part.step == "batch" ? read_notice(job, part) : EndOfRun();
      notice.way) {
    if (!end.way || end.time == kUntold) end.time = notice.time;
    if (!end.way || end.way == &kStillCompleting) end.way = notice.way;
  }
  if (!end.way) return std::nullopt;
  end.time = find_time_of_end(end.time, part, sigterms);
  // An srun that made its own allocation cancels it when a task fails, in the same second.
  if (end.way->state == "CANCELLED" && part.step != "batch") end.time = kUntold;
  JobFinding finding({kind::kJobEnded, format("the job {}", end.way->how), ""}, {part.node},
                     *part.restart, end.time == kUntold ? part.last_seen : end.time);

  finding.fields["state"] = end.way->state;
  finding.is_timed = end.time != kUntold;
  return finding;
}

}  // namespace stepmortem
