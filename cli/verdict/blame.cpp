#include "cli/verdict/blame.h"

#include "cli/findings/job_end.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

void restate(const JobFinding& finding, Decision& decision) {
  decision.evidence.push_back(&finding);
  decision.restated.push_back(&finding);
}

// Whether `effect` is the crash of the very ranks that printed the error.
bool crashed_of(const JobFinding& error, const RankPlace& place, const JobFinding& effect) {
  return effect.kind == kind::kTaskCrashed && !effect.log &&
         (place.ranks.empty() || place.ranks == ranks_in(effect.facts.ranks)) &&
         (error.blame != Blame::kNode || place.nodes == effect.nodes);
}

// A rank that aborts inside MPI may be the first to fail, or have lost its peer.
const JobFinding* find_report_of_another_rank(const JobFinding& crash,
                                              const OutputEvidence& output) {
  const JobFinding* report = output.report_of_rank;
  if (!crash.facts.is_in_mpi_call || !report || crash.facts.ranks.empty()) return nullptr;
  return has(ranks_in(crash.facts.ranks), report->facts.rank) ? nullptr : report;
}

}  // namespace

Decision blame_nobody(Lead lead, const Quiet& quiet) {
  Decision decision{Blame::kNone, lead};
  const bool has_ended_work = quiet.hidden && !quiet.hidden->failure.is_of_utility;
  const auto* step = first_of(quiet.tolerated, [](auto* one) { return !one->is_of_command; });
  if (!has_ended_work && !step) return decision;
  decision.remark = Remark::kScriptWentOn;
  decision.evidence = decision.restated = {has_ended_work ? &quiet.hidden->failure : *step};
  if (!has_ended_work) return decision;
  decision = with_quote(std::move(decision), QuoteAs::kLastError, quiet.hidden->error);
  for (const auto& [as, message] : quiet.hidden->decision.quotes) {
    if (message != quiet.hidden->error) decision = with_quote(std::move(decision), as, message);
  }
  return decision;
}

Decision blame_finding(const JobFinding& finding) {
  Decision decision{finding.blame, Lead::kFinding, &finding, &finding};
  restate(finding, decision);
  if (finding.blame == Blame::kNode) decision.nodes = finding.nodes;
  decision.is_from_output = finding.is_from_output();
  return decision;
}

Decision blame_cause(const OutsideCause& cause, const JobFinding* effect,
                     const FindingList& symptoms) {
  Decision decision{cause.blame, Lead::kCause, cause.finding};
  decision.cause = cause;
  decision.evidence = cause.evidence;
  if (cause.form == CauseForm::kOneFinding || cause.form == CauseForm::kLossyLink)
    decision.restated = {cause.finding};
  for (const auto* symptom : symptoms) {
    if (!has(cause.evidence, symptom)) decision.consequences.push_back(symptom);
  }
  if (effect) decision.consequences.push_back(effect);
  if (cause.blame == Blame::kNode) decision.nodes = cause.culprits;
  decision.is_from_output = all_of(cause.evidence, [](auto* one) { return one->is_from_output(); });
  return decision;
}

Decision blame_error(const Stopped& stopped, const JobFinding& effect) {
  const JobFinding& error = *stopped.why.error;
  const bool has_crashed = crashed_of(error, stopped.why.place_of_error, effect);
  Decision decision = blame_finding(error);
  decision.lead = Lead::kError;
  if (error.meaning().scope == Scope::kSlurm) {
    // Slurm's message names its node itself, and no rank printed it.
    decision.nodes = expand_hostlist(error.facts.failed_node);
  } else if (has_crashed) {
    decision.lead = Lead::kCrashWithError;
    decision.crash = &effect;
    decision.nodes = effect.nodes;
    if (error.blame == Blame::kApplication && error.meaning().scope == Scope::kProcess) {
      // The crash alone would get this blame.
      decision.is_from_output = false;
      decision.next_step_from = &effect;
    }
  } else {
    decision.place = stopped.why.place_of_error;
    decision.nodes = decision.place.nodes;
  }
  if (decision.blame != Blame::kNode) decision.nodes.clear();
  if (has_crashed) {
    restate(effect, decision);
    decision = with_quote(std::move(decision), QuoteAs::kHeardFirstByLauncher,
                          find_report_of_another_rank(effect, stopped.output));
  } else {
    decision.consequences.push_back(&effect);
  }
  if (!error.facts.because.empty()) {
    decision.quotes.emplace_back(QuoteAs::kCarriedError, &error);
    return decision;
  }
  // MPI_Abort gives no reason, but the program has often printed one.
  return with_quote(std::move(decision), QuoteAs::kLastError,
                    error.kind == kind::kMpiAbort && error.blame == Blame::kApplication
                        ? stopped.output.error_line
                        : nullptr);
}

Decision in_doubt(const JobFinding& failure, Remark doubt, const FindingList& evidence) {
  Decision decision = blame_finding(failure);
  decision.blame = Blame::kUnknown;
  decision.remark = doubt;
  decision.nodes.clear();
  decision.evidence.insert(decision.evidence.end(), evidence.begin(), evidence.end());
  return decision;
}

Decision with_quote(Decision decision, QuoteAs as, const JobFinding* message) {
  // The last line of a job with several ranks, or of one that crashed, is mostly a bystander's.
  if (!message ||
      (message->is_last_line && (as != QuoteAs::kLastError || decision.lead != Lead::kFinding ||
                                 decision.finding->kind != kind::kTaskFailed)))
    return decision;
  decision.quotes.emplace_back(as, message);
  restate(*message, decision);
  return decision;
}

Decision with_stacks(Decision decision, const Stopped& stopped, const JobFinding& effect) {
  const JobStacks& stacks = stopped.job.stacks;
  decision.shows_stacks = !stacks.own.empty() && stacks.restart == stopped.run.restart &&
                          std::chrono::abs(stacks.time - effect.time) <= kLongestShutdown;
  // After a failure, only the ranks that outlived it were seen, so they do not show a hang.
  if (decision.shows_stacks && effect.meaning().role == Role::kEnd) {
    decision.progress_at =
        stopped.run.state == SlurmState::kTimeout ? Moment::kTimeLimit : Moment::kOtherEnd;
  }
  return decision;
}

}  // namespace stepmortem
