#include "cli/findings/run.h"

#include <csignal>

#include "cli/findings/job_end.h"

namespace stepmortem {
namespace {

bool is_final(const event::JobState* answer) {
  return answer && shows_end_of_run(answer->state());
}

void add_step(const Step& step, Run& run) {
  run.steps.push_back(&step);
  if (is_sruns(step)) run.last_of_srun = &step;
  run.has_batch_step |= step.name == kBatchStep;
  for (const auto& node_step : step.node_steps) {
    if (const Task* script = script_of(node_step)) run.script = script;
    const auto* answer = best_answer(node_step);
    if (answer &&
        (!is_final(run.answer) || (run.answer->nodes_out.empty() && !(*answer)->nodes_out.empty())))
      run.answer = &**answer;
  }
}

SlurmState find_state(const Run& run, const std::vector<JobFinding>& findings) {
  const auto* ended = first_of(findings, [&](auto& one) {
    return one.kind == kind::kJobEnded && one.restart == run.restart;
  });
  if (ended) return ended->ended_as;
  if (is_final(run.answer)) return run.answer->state();
  if (run.answer && run.answer->reason() == SlurmReason::kNonZeroExitCode)
    return SlurmState::kFailed;
  if (run.script) {
    const int status = *run.script->wait_status;
    const bool was_killed = status == SIGTERM || status == SIGKILL;
    if (status == 0) return SlurmState::kCompleted;
    return was_killed ? SlurmState::kUnknown : SlurmState::kFailed;
  }
  const auto runs = [](const Step* step) {
    return any_of(step->node_steps, [](auto& node_step) {
      return node_step.start && !node_step.end && node_step.state < StepState::kVanished &&
             !node_step.is_damaged && !node_step.events_lost;
    });
  };
  const bool is_running =
      any_of(run.steps, runs) || (run.answer && run.answer->state() == SlurmState::kRunning);
  return is_running ? SlurmState::kRunning : SlurmState::kUnknown;
}

}  // namespace

std::vector<Run> describe_runs(const std::vector<Step>& steps,
                               const std::vector<JobFinding>& findings) {
  std::vector<Run> runs;
  for (const auto& step : steps) {
    if (runs.empty() || runs.back().restart != step.restart) runs.push_back({step.restart});
    add_step(step, runs.back());
  }
  for (auto& run : runs) {
    run.lacks_batch_step = !run.has_batch_step && any_of(run.steps, [](auto* step) {
      // Only the first component of a heterogeneous job has a batch step.
      const auto& start = step->node_steps.front().start;
      return start->in_batch_job && start->het_offset.value_or(0) == 0;
    });
    run.state = find_state(run, findings);
  }
  return runs;
}

}  // namespace stepmortem
