#include "cli/findings/run.h"

#include <csignal>

#include "cli/findings/job_end.h"

namespace stepmortem {
namespace {

bool is_final(const event::JobState* answer) {
  return answer && answer->state != "COMPLETING" && answer->state != "RUNNING";
}

void add_step(const Step& step, Run& run) {
  run.steps.push_back(&step);
  run.has_batch_step |= step.name == "batch";
  for (const auto& part : step.parts) {
    if (const Task* script = script_of(part)) run.script = script;
    const auto* answer = best_answer(part);
    if (answer &&
        (!is_final(run.answer) || (run.answer->nodes_out.empty() && !(*answer)->nodes_out.empty())))
      run.answer = &**answer;
  }
}

std::string find_state(const Run& run, const std::vector<JobFinding>& findings) {
  const auto* ended = first_of(findings, [&](auto& one) {
    return one.kind == kind::kJobEnded && one.restart == run.restart;
  });
  if (ended && text_at(ended->fields, "state") != "COMPLETING")
    return text_at(ended->fields, "state");
  if (ended || is_final(run.answer)) return ended ? "COMPLETING" : run.answer->state;
  if (run.answer && run.answer->reason == "NonZeroExitCode") return "FAILED";
  if (run.script) {
    const int status = *run.script->wait_status;
    const bool was_killed = status == SIGTERM || status == SIGKILL;
    return status == 0 ? "COMPLETED" : was_killed ? "" : "FAILED";
  }
  const auto runs = [](const Step* step) {
    return any_of(step->parts, [](auto& part) {
      return part.start && !part.end && part.state < StepState::kVanished && !part.is_damaged &&
             !part.events_lost;
    });
  };
  if (any_of(run.steps, runs) || (run.answer && run.answer->state == "RUNNING")) return "RUNNING";
  return "";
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
      return step->parts.front().start->in_batch_job;
    });
    run.state = find_state(run, findings);
  }
  return runs;
}

}  // namespace stepmortem
