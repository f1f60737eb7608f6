#include "cli/summary/verdict.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

template <typename Test>
const Finding* first_where(const std::vector<Finding>& findings, const Test& test) {
  const auto found = std::find_if(findings.begin(), findings.end(), test);
  return found == findings.end() ? nullptr : &*found;
}

bool is_about_tasks(const Finding& finding) {
  return finding.kind == kind::kTaskFailed || finding.kind == kind::kTaskKilled;
}

bool is_about_slurmstepd(const Finding& finding) {
  return finding.kind == kind::kStepdCrashed || finding.kind == kind::kStepdVanished ||
         finding.kind == kind::kNodeRebooted;
}

Verdict verdict_from(const Finding& cause) {
  return {cause.blame, cause.summary, cause.next, {cause.summary}};
}

Verdict weigh_failure(const Finding& failure, const Finding* fabric_fault) {
  if (!fabric_fault) return verdict_from(failure);
  const std::vector<std::string> evidence = {failure.summary, fabric_fault->summary};
  if (flag_at(fabric_fault->fields, "during_step") == true) {
    return {fabric_fault->blame,
            format("the fabric failed while the job ran ({}), and {}", fabric_fault->summary,
                   failure.summary),
            fabric_fault->next, evidence};
  }
  return {Blame::kUnknown,
          format("{}; the fabric had a fault that may be older than the job ({})", failure.summary,
                 fabric_fault->summary),
          "Read the job's own output for signs of the fault. " + fabric_fault->next, evidence};
}

Verdict without_failure(const std::vector<Step>& steps, int run) {
  StepState state = StepState::kCompleted;
  for (const auto& step : steps) {
    if (step.restart == run) state = std::max(state, step.state);
  }
  if (state == StepState::kRunning)
    return {Blame::kNone, "the job is running, with no failure so far"};
  if (state == StepState::kCompleted) {
    return {Blame::kNone, format("every recorded task{} exited with status 0",
                                 run == steps.front().restart ? "" : " of the last run")};
  }
  return {Blame::kUnknown, "no failure was recorded, but the record of a step is not whole",
          "Read slurmd's log on the node for lines from stepmortem and slurmstepd."};
}

}  // namespace

Verdict reach_verdict(const std::vector<Step>& steps, const std::vector<Finding>& findings) {
  if (const Finding* death = first_where(findings, is_about_slurmstepd))
    return verdict_from(*death);
  if (steps.empty()) return {Blame::kUnknown, "no step was recorded"};

  const int run = steps.back().restart;
  const auto in_last_run = [&](const Finding& finding) {
    return int_at(finding.fields, "restart") == run;
  };
  const Finding* failure = first_where(findings, [&](const Finding& finding) {
    return in_last_run(finding) && is_about_tasks(finding);
  });
  if (!failure) return without_failure(steps, run);

  const auto fabric_fault = [&](bool during_step) {
    return first_where(findings, [&](const Finding& finding) {
      return in_last_run(finding) && finding.severity == Severity::kFail &&
             flag_at(finding.fields, "during_step") == during_step;
    });
  };
  const Finding* new_fault = fabric_fault(true);
  return weigh_failure(*failure, new_fault ? new_fault : fabric_fault(false));
}

}  // namespace stepmortem
