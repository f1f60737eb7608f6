#include "cli/verdict/completed.h"

namespace stepmortem {
namespace {

// Nothing says which program printed a line. One that is followed by more than this is likely from
// a program that the script survived, unless srun's reports show otherwise.
constexpr std::int64_t kLinesToEnd = 60;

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

}  // namespace stepmortem
