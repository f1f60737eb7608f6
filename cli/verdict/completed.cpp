#include "cli/verdict/completed.h"

#include "cli/verdict/blame.h"
#include "common/logs/alarm.h"

namespace stepmortem {
namespace {

// Nothing says which program printed a line. One that is followed by more than this is likely from
// a program that the script survived, unless srun's reports show otherwise.
constexpr std::int64_t kLinesToEnd = 60;
// A script says that it is done in at most this many lines.
constexpr std::int64_t kClosingLines = 3;
constexpr int kCommandNotFound = 127;

bool is_of_a_process(const JobFinding& finding) {
  const Role role = finding.meaning().role;
  return !finding.log && (role == Role::kFailure || role == Role::kEnd);
}

// Takes the most telling sort of which there are any.
FindingList find_failures(const FindingList& findings) {
  using Test = bool (*)(const JobFinding&);
  constexpr Test kSorts[] = {
      [](const JobFinding& one) { return one.kind == kind::kOom; },
      [](const JobFinding& one) { return one.is_unrecovered && !one.is_of_utility; },
      [](const JobFinding& one) { return one.is_unrecovered; }};
  FindingList failures;
  for (const Test is_of_sort : kSorts) {
    for (const auto* finding : findings) {
      if (is_of_a_process(*finding) && is_of_sort(*finding)) failures.push_back(finding);
    }
    if (!failures.empty()) break;
  }
  return failures;
}

bool ends_the_output(const JobFinding& message, std::int64_t closing_lines) {
  const FindingFacts& facts = message.facts;
  return facts.lines_after && *facts.lines_after <= closing_lines + facts.exits_after.value_or(0);
}

// Whether a program of the job's own exited with a status, and not as scripts expect one to.
bool has_exited_badly(const HiddenFailure& hidden) {
  return hidden.failure.kind == kind::kTaskFailed && !hidden.failure.is_of_utility &&
         !(hidden.error && hidden.error->facts.is_expected);
}

Decision although_completed(Decision decision) {
  decision.is_completed = true;
  return decision;
}

}  // namespace

std::optional<FirstFailure> find_hidden_failure(const JobEvidence& job, const Run& run,
                                                const Ending& ending) {
  FirstFailure first;
  first.findings = find_failures(ending.findings);
  if (first.findings.empty()) return std::nullopt;
  std::int64_t failed_tasks = 0;
  bool srun_has_failed = false;
  for (const auto* failure : first.findings) {
    srun_has_failed |= !failure->is_in_batch_step();
    if (!failure->is_in_batch_step()) failed_tasks += static_cast<std::int64_t>(failure->count);
  }
  for (const auto* finding : ending.findings) {
    const FindingFacts& facts = finding->facts;
    const bool is_of_earlier_program =
        finding->is_from_output() &&
        (facts.exits_after > failed_tasks || (!srun_has_failed && facts.lines_after > kLinesToEnd));
    if (!is_of_a_process(*finding) && !is_of_earlier_program) first.findings.push_back(finding);
  }
  first.state = StepState::kFailed;
  first.order = order_failures(first.findings, job.clock_skew);
  if (!first.order.start()) return std::nullopt;
  first.output = read_output_evidence(run, first.findings, *first.order.start());
  first.reported_rank = find_reported_rank({job, run, first.output, first.order});
  return first;
}

// cp and its like fail for many reasons, so their last words must be that the site failed them.
std::optional<Decision> completed_after_fault(const Quiet& quiet) {
  if (!quiet.hidden) return std::nullopt;
  const auto& [failure, error, decision] = *quiet.hidden;
  const bool blames_the_site =
      !has(std::array{Blame::kApplication, Blame::kNone, Blame::kUnknown}, decision.blame);
  const bool has_said_so =
      error && error->blame == decision.blame && ends_the_output(*error, kClosingLines);
  const bool was_broken =
      blames_the_site && !failure.was_not_awaited && (!failure.is_of_utility || has_said_so);
  if (!was_broken && failure.kind != kind::kOom) return std::nullopt;
  return although_completed(decision);
}

// A status alone may be the answer of a probe, which the script has handled. And a command that was
// not found has raised no exception, whatever an earlier one has printed.
std::optional<Decision> completed_after_failure(const Quiet& quiet) {
  if (!quiet.hidden) return std::nullopt;
  const auto& [failure, error, decision] = *quiet.hidden;
  const bool has_reason =
      has_exited_badly(*quiet.hidden) && error && error->severity == Severity::kFail &&
      (failure.facts.exit_code != kCommandNotFound || error->kind == kind::kCannotStart);
  if (!has_reason && failure.kind != kind::kTaskCrashed) return std::nullopt;
  return although_completed(decision);
}

// Any other error may be a probe's as well. But a script that has handled one says so and goes on,
// whereas one that has missed an error only says that it is done.
std::optional<Decision> completed_after_error(const Quiet& quiet) {
  if (!quiet.hidden || !has_exited_badly(*quiet.hidden)) return std::nullopt;
  const JobFinding& failure = quiet.hidden->failure;
  Decision decision = blame_nobody(Lead::kCompleted, quiet);
  const auto tells_of_failure = [&](const auto& quoted) {
    const JobFinding& message = *quoted.second;
    // Scripts often try a command that may not be installed.
    if (failure.facts.exit_code == kCommandNotFound) return ends_the_output(message, 1);
    // A check says "3 samples failed", and exits with 1.
    const bool is_answer = failure.facts.exit_code == 1 && !message.facts.says_missing &&
                           message.facts.alarm == static_cast<int>(Alarm::kComplaint);
    return !is_answer && ends_the_output(message, kClosingLines);
  };
  if (!any_of(decision.quotes, tells_of_failure)) return std::nullopt;
  decision.blame = Blame::kUnknown;
  decision.finding = decision.next_step_from = &failure;
  return decision;
}

std::optional<Decision> script_did_not_wait(const Quiet& quiet) {
  if (!quiet.hidden || !quiet.hidden->failure.was_not_awaited) return std::nullopt;
  Decision decision = although_completed(blame_finding(quiet.hidden->failure));
  decision.blame = Blame::kApplication;
  decision.remark = Remark::kScriptEndedFirst;
  return decision;
}

}  // namespace stepmortem
