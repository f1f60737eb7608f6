#include "cli/verdict/wording.h"

#include "cli/findings/job_end.h"
#include "cli/verdict/whereabouts.h"
#include "common/base/exit_status.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// The crash has named the program and the function already.
std::string quote_after_crash(const JobFinding& error) {
  const auto assertion = text_at(error.fields, "assertion");
  const auto file = text_at(error.fields, "file");
  const auto line = int_at(error.fields, "line");
  if (error.kind != kind::kAssert || assertion.empty() || file.empty() || !line) return error.quote;
  return format("assertion \"{}\" failed at {}:{}", assertion, base_name(file), *line);
}

// A rank that aborts inside MPI may be the first to fail, or have lost its peer.
const JobFinding* find_report_of_another_rank(const JobFinding& crash, const JobWord& word) {
  if (!crash.fields.contains("mpi_call")) return nullptr;
  const auto rank =
      word.report_of_rank ? integer_at(word.report_of_rank->fields, "rank") : std::nullopt;
  const auto crashed = text_at(crash.fields, "ranks");
  return rank && !crashed.empty() && expand_numbers(crashed).count(*rank) == 0 ? word.report_of_rank
                                                                               : nullptr;
}

void restate(const JobFinding& finding, Verdict& verdict) {
  verdict.evidence.push_back(finding.summary());
  verdict.restated.insert(finding.summary());
}

std::string gist_of(const JobFinding& finding) {
  if (!finding.quote.empty()) return finding.quote;
  if (finding.kind == kind::kJobEnded) return finding.summary();
  if (finding.kind == kind::kOom) return "out of memory";
  const auto signal = int_at(finding.fields, "signal");
  const auto code = int_at(finding.fields, "exit_code");
  return signal ? signal_name(*signal) : code ? format("exit status {}", *code) : finding.kind;
}

}  // namespace

Verdict blame_finding(const JobFinding& finding) {
  Verdict verdict{finding.blame, finding.summary(), finding.next};
  restate(finding, verdict);
  if (finding.blame == Blame::kNode) verdict.nodes = finding.nodes;
  verdict.kind = finding.kind;
  verdict.gist = gist_of(finding);
  verdict.is_from_output = finding.is_from_output();
  return verdict;
}

Verdict blame_cause(const OutsideCause& cause, const JobFinding* effect,
                    const FindingList& symptoms) {
  Verdict verdict{cause.blame, cause.summary, cause.next};
  for (const auto* finding : cause.evidence) verdict.evidence.push_back(finding->summary());
  verdict.restated = {cause.summary};
  for (const auto* symptom : symptoms) {
    if (!has(cause.evidence, symptom)) verdict.consequences.push_back(symptom->summary());
  }
  if (effect) verdict.consequences.push_back(effect->summary());
  if (cause.blame == Blame::kNode) verdict.nodes = cause.culprits;
  const auto* told =
      first_of(cause.evidence, [&](auto* one) { return one->summary() == cause.summary; });
  verdict.kind = (told ? *told : cause.evidence.front())->kind;
  verdict.gist = gist_of(told ? **told : *cause.evidence.front());
  verdict.is_from_output = all_of(cause.evidence, [](auto* one) { return one->is_from_output(); });
  return verdict;
}

Verdict blame_error(const Case& facts) {
  const JobFinding& error = *facts.word.error;
  const JobFinding& effect = facts.failure ? *facts.failure : *facts.end;
  Verdict verdict = blame_finding(error);
  verdict.nodes = facts.place.nodes;
  const auto named_node = text_at(error.fields, "failed_node");
  const bool fits_ranks = facts.place.ranks.empty() ||
                          compress_numbers(facts.place.ranks) == text_at(effect.fields, "ranks");
  const bool fits_nodes = error.blame != Blame::kNode || facts.place.nodes == effect.nodes;
  const bool crashed_of_it =
      effect.kind == kind::kTaskCrashed && !effect.log && fits_ranks && fits_nodes;
  if (error.meaning().scope == Scope::kSlurm) {
    verdict.summary = error.quote;
    verdict.nodes = expand_hostlist(named_node);
  } else if (crashed_of_it) {
    verdict.summary = format("{}: {}", effect.summary(), quote_after_crash(error));
    verdict.nodes = effect.nodes;
    if (error.blame == Blame::kApplication && error.meaning().scope == Scope::kProcess) {
      // The crash alone would get this blame.
      verdict.is_from_output = false;
      verdict.next = effect.next;
    }
  } else {
    verdict.summary = error.quote + (facts.place.text.empty() ? "" : ", " + facts.place.text);
  }
  if (verdict.blame != Blame::kNode) verdict.nodes.clear();
  if (crashed_of_it) {
    restate(effect, verdict);
    verdict = with_quote(std::move(verdict), "but the first failure that its launcher heard of was",
                         find_report_of_another_rank(effect, facts.word));
  } else {
    verdict.consequences.push_back(effect.summary());
  }
  return error.kind == kind::kMpiAbort
             ? with_quote(std::move(verdict), "its last error was", facts.word.error_line)
             : verdict;
}

Verdict in_doubt(const JobFinding& failure, const std::string& doubt, const FindingList& evidence,
                 const std::string& next) {
  Verdict verdict = blame_finding(failure);
  verdict.blame = Blame::kUnknown;
  verdict.summary += "; " + doubt;
  verdict.next = next;
  verdict.nodes.clear();
  for (const auto* finding : evidence) verdict.evidence.push_back(finding->summary());
  return verdict;
}

Verdict with_whereabouts(Verdict verdict, const Case& facts) {
  const JobStacks& stacks = facts.job.stacks;
  const JobFinding& effect = facts.end ? *facts.end : *facts.failure;
  if (stacks.own.empty() || stacks.restart != facts.run.restart ||
      std::chrono::abs(stacks.time - effect.time) > kLongestShutdown) {
    return verdict;
  }
  verdict.whereabouts = describe_whereabouts(stacks);
  // After a failure, only the ranks that outlived it were seen.
  if (!facts.end) return verdict;
  const Moment moment = facts.run.state == "TIMEOUT" ? Moment::kTimeLimit : Moment::kOtherEnd;
  verdict.whereabouts.push_back(describe_progress(stacks, moment));
  const auto next = next_step_for(stacks, moment);
  if (verdict.blame == Blame::kNone && !next.empty()) verdict.next = next;
  return verdict;
}

Verdict with_quote(Verdict verdict, std::string_view lead, const JobFinding* message) {
  if (!message) return verdict;
  verdict.summary += format("; {} \"{}\"", lead, message->quote);
  verdict.gist += ": " + message->quote;
  restate(*message, verdict);
  return verdict;
}

}  // namespace stepmortem
