#include "common/findings/causal_rank.h"

#include <csignal>

#include "common/findings/facts.h"

namespace stepmortem {
namespace {

bool gives_slurms_reason(const Finding& finding) {
  if (finding.kind != kind::kJobEnded) return false;
  const auto reason = read_facts(finding.fields).cancel_reason;
  return !reason.empty() && !starts_with(reason, "SIGNAL") && reason != "TASK FAILURE";
}

// A launcher's report that a rank crashed does not make that rank a victim, even if nothing else is
// known about it.
bool reports_a_crash(const Finding& finding) {
  if (finding.kind != kind::kRankDied) return false;
  const int signal = read_facts(finding.fields).signal.value_or(SIGKILL);
  return signal != SIGKILL && signal != SIGTERM;
}

}  // namespace

CausalRank causal_rank_of(const Finding& finding) {
  const Kind& kind = finding.meaning();
  if (gives_slurms_reason(finding)) return CausalRank::kSlurmsEnd;
  if (finding.severity == Severity::kInfo) return CausalRank::kInfo;
  if (finding.severity == Severity::kWarn)
    return kind.role == Role::kError ? CausalRank::kOther : CausalRank::kWarning;
  if (kind.role == Role::kVictim)
    return reports_a_crash(finding) ? CausalRank::kOther : CausalRank::kVictim;
  if (kind.role == Role::kSymptom) return CausalRank::kComplaint;
  if (kind.scope == Scope::kSlurm || finding.blame == Blame::kSlurm) return CausalRank::kSlurm;
  if (kind.role == Role::kContext || finding.kind == kind::kUnkillable) return CausalRank::kOther;
  if (finding.blame == Blame::kApplication) return CausalRank::kOwnError;
  return kind.role == Role::kError && finding.blame == Blame::kUnknown ? CausalRank::kOwnError
                                                                       : CausalRank::kOutside;
}

bool explains_more(const Finding& left, const Finding& right) {
  const CausalRank rank = causal_rank_of(left);
  if (rank != causal_rank_of(right)) return rank < causal_rank_of(right);
  if (rank != CausalRank::kOwnError && rank != CausalRank::kSlurm) return false;
  // A site's own kind comes first, because its rules are tried first.
  const auto place = [](const Finding& one) {
    return std::pair(is_site_kind(one.kind) ? 0 : one.meaning().precedence,
                     one.blame != Blame::kApplication);
  };
  return place(left) < place(right);
}

bool is_aftermath(const Finding& finding) {
  return finding.meaning().role == Role::kVictim ||
         (finding.kind == kind::kJobEnded && !gives_slurms_reason(finding));
}

}  // namespace stepmortem
