#include "cli/verdict/tolerated.h"

#include <sys/wait.h>

#include "cli/findings/statuses.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A script that exits this soon after a step does so because of it, as in `srun solver || exit 1`.
constexpr Duration kAtOnce = 5s;
// This is longer than KillWait's default, so a step that ended this long before the job was not
// killed with it.
constexpr Duration kLongestKill = 1min;

template <typename Test>
bool any_task(const Step& step, const Test& test) {
  return any_of(step.node_steps, [&](const NodeStep& node_step) {
    return any_of(node_step.tasks,
                  [&](const auto& task) { return test(task.second.wait_status.value_or(0)); });
  });
}

// srun returns once its tasks have exited, and on a busy node slurmstepd ends well after that.
Duration last_exit_in(const Step& step) {
  Duration last{};
  for (const auto& node_step : step.node_steps) {
    if (node_step.tasks.empty()) return step.last_seen;
    for (const auto& [rank, task] : node_step.tasks)
      last = std::max(last, task.wait_status ? task.ended : step.last_seen);
  }
  return last;
}

class StepJudge {
 public:
  StepJudge(const Run& run, const FindingList& findings, Duration skew)
      : run_(run), findings_(findings), skew_(skew) {
    for (const Step* step : run.steps) {
      if (!is_sruns(*step)) continue;
      last_start_ = std::max(last_start_, step->started);
      if (step->state == StepState::kFailed)
        last_failed_start_ = std::max(last_failed_start_, step->started);
    }
    for (const auto* finding : findings) {
      if (finding->kind == kind::kJobEnded) job_end_ = finding;
      const Role role = finding->meaning().role;
      output_has_error_ |= finding->is_from_output() &&
                           (role == Role::kError || role == Role::kSymptom ||
                            (role == Role::kCause && finding->severity == Severity::kFail) ||
                            (role == Role::kVictim && finding->kind != kind::kRankDied));
      output_misses_file_ |= finding->is_from_output() && finding->facts.says_missing;
      if (finding->kind == kind::kTaskCrashed && finding->is_in_batch_step() &&
          finding->steps.size() == 1)
        script_crashed_at_ = std::max(script_crashed_at_, finding->time);
    }
  }

  bool is_tolerated(const Step& step) const {
    if (!all_of(step.node_steps, [](const NodeStep& node_step) { return bool(node_step.end); }))
      return false;
    if (left_later_steps_without_input(step)) return false;
    const Duration over = time_to_follow(step, skew_);
    if (last_failed_start_ > over || script_crashed_at_ > last_exit_in(step)) return true;
    const bool went_on = last_start_ > over;
    if (job_end_) return went_on || was_over_before(*job_end_, step);
    if (!run_.script) return went_on && run_.state == SlurmState::kRunning;
    return !is_passed_on(step, went_on);
  }

  Duration last_start() const { return last_start_; }

 private:
  bool did_more_than_exit(const Step& step) const {
    return any_of(findings_, [&](const JobFinding* one) {
      return !one->log && one->steps.count(step.name) > 0 && one->kind != kind::kTaskFailed &&
             one->meaning().role == Role::kFailure;
    });
  }

  // A solver that crashes writes no results, and the step that plots them then fails too.
  bool left_later_steps_without_input(const Step& step) const {
    return output_misses_file_ && !job_end_ && any_of(findings_, [&](const JobFinding* one) {
             return one->is_unrecovered && one->steps.count(step.name) > 0 &&
                    (one->kind == kind::kTaskCrashed || one->kind == kind::kOom);
           });
  }

  bool failed_beside_a_fault(const Step& step) const {
    return any_of(findings_, [&](const JobFinding* one) {
      const Role role = one->meaning().role;
      return (role == Role::kCause || role == Role::kSymptom) && !one->is_from_output() &&
             one->severity > Severity::kInfo && one->steps.count(step.name) > 0 &&
             one->use > Use::kUnlikely && one->time <= step.last_seen + skew_;
    });
  }

  bool was_over_before(const JobFinding& end, const Step& step) const {
    const Duration before = end.time - step.last_seen;
    if (!end.is_timed || before <= Duration()) return false;
    const bool was_signalled =
        any_of(step.node_steps, [](auto& node_step) { return !node_step.signals.empty(); }) ||
        any_task(step, [](int status) { return status == SIGTERM || status == SIGKILL; });
    if (was_signalled) return before > kLongestKill;
    // The script may have asked for the end, as in `srun solver || scontrol requeue $SLURM_JOB_ID`.
    return before > kAtOnce || !(end.ended_as == SlurmState::kRequeued || did_more_than_exit(step));
  }

  // Whether the script ended as it did because of this step. So many programs exit with 1 that this
  // status alone does not show it.
  bool is_passed_on(const Step& step, bool went_on) const {
    const int code = exit_code_of(*run_.script->wait_status);
    const bool is_same = any_task(step, [&](int status) { return exit_code_of(status) == code; });
    const bool is_at_once = !went_on && run_.script->ended - step.last_seen <= kAtOnce + skew_;
    // A script that saves its results before it fails must not hide a fault of the site's.
    if (code != 0 && !went_on && failed_beside_a_fault(step)) return true;
    if (is_same) return is_at_once || code != 1 || output_has_error_;
    const bool was_killed = any_task(step, [](int status) { return WIFSIGNALED(status); });
    return is_at_once &&
           (was_killed || did_more_than_exit(step) || output_has_error_ || runs_a_launcher(step));
  }

  const Run& run_;
  const FindingList& findings_;
  Duration skew_;
  Duration last_start_{}, last_failed_start_{}, script_crashed_at_{};
  const JobFinding* job_end_ = nullptr;
  bool output_has_error_ = false;
  bool output_misses_file_ = false;
};

}  // namespace

bool Tolerance::covers(const JobFinding& finding) const {
  const Role role = finding.meaning().role;
  const bool is_of_a_task = !finding.log && (role == Role::kFailure || role == Role::kEnd);
  if (finding.is_of_command) return true;
  // No script can put up with these.
  if (is_death_of_slurmstepd(finding) || finding.kind == kind::kUnkillable) return false;
  if ((!is_of_a_task && !finding.is_from_output()) || finding.steps.empty()) return false;
  return all_of(finding.steps, [&](const std::string& step) {
    return steps.count(step) > 0 || (step == kBatchStep && finding.kind == kind::kTaskCrashed &&
                                     finding.count == 1 && finding.time < script_went_on_at);
  });
}

Tolerance find_tolerated(const Run& run, const FindingList& findings, Duration skew) {
  const StepJudge judge(run, findings, skew);
  Tolerance tolerance{{}, judge.last_start()};
  for (const Step* step : run.steps) {
    if (step->state == StepState::kFailed &&
        (run.state == SlurmState::kCompleted || (is_sruns(*step) && judge.is_tolerated(*step)))) {
      tolerance.steps.insert(step->name);
    } else if (is_sruns(*step)) {
      for (const auto& node_step : step->node_steps) {
        for (const auto& [rank, task] : node_step.tasks)
          tolerance.other_failed_tasks += task.wait_status.value_or(0) != 0;
      }
    }
  }
  return tolerance;
}

}  // namespace stepmortem
