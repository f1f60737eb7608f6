#include "cli/verdict/verdict.h"

#include "cli/verdict/blame.h"
#include "cli/verdict/completed.h"
#include "cli/verdict/rules.h"

namespace stepmortem {
namespace {

// A crash of slurmstepd is Slurm's fault, and a reboot under a job the node's, whatever was lost.
bool stands_without(const JobFinding& failure, const std::set<std::string>& with_losses) {
  return failure.kind == kind::kStepdCrashed ||
         (failure.kind == kind::kNodeRebooted && includes(failure.nodes, with_losses));
}

// Whichever rule decided, all that came after the first failure is a consequence.
void cite_consequences(const FirstFailure& first, Decision& decision) {
  FindingList& consequences = decision.consequences;
  if (first.reported_rank) consequences.push_back(first.order.start());
  for (const auto* victim : first.output.victims) {
    if (!has(decision.evidence, victim)) consequences.push_back(victim);
  }
  consequences.insert(consequences.end(), first.order.later.begin(), first.order.later.end());
}

// Whichever rule decided, the verdict gives the error from which the one that it quotes followed.
// It may be that of a step which the script went on after.
Decision with_first_error(Decision decision, const Ending& ending) {
  const JobFinding* last = decision.lead == Lead::kError ? decision.finding : nullptr;
  for (const auto& [as, message] : decision.quotes) {
    if (as == QuoteAs::kCarriedError) return decision;
    if (as == QuoteAs::kLastError) last = message;
  }
  return last ? with_quote(std::move(decision), QuoteAs::kFirstError,
                           find_earlier_error(ending.findings, *last))
              : decision;
}

Decision decide_on_failure(const JobEvidence& job, const Run& run, const Ending& ending,
                           const FirstFailure& first, const Explanation& why) {
  Decision decision = with_first_error(apply_rules(job, run, ending, first, why), ending);
  cite_consequences(first, decision);
  const JobFinding& start = *first.order.start();
  // Behind mpirun or torchrun, the rank says more than the command.
  const bool is_named = start.is_of_command && decision.finding == &start;
  if (!is_named && !first.output.report_of_rank) decision.command = start.command;
  decision.reported_rank = first.reported_rank;
  decision.unwatched_nodes = why.unwatched_nodes;
  // A lost event may have held an earlier failure, a cancel or an outside cause.
  const auto& with_losses = decision.nodes_with_lost_events = ending.nodes_with_lost_events;
  decision.is_final |= first.order.first && stands_without(*first.order.first, with_losses);
  if (!with_losses.empty() && !decision.is_final) decision.withhold_blame(Caveat::kEventsLost);
  return decision;
}

Decision decide_run(const JobEvidence& job, const Run& run) {
  const Ending ending = find_ending(job, run);
  const FirstFailure first = find_first_failure(job, run, ending);
  const Explanation why = find_explanation(job, run, first);
  if (first.effect()) return decide_on_failure(job, run, ending, first, why);

  const auto as_if = first.state == StepState::kCompleted && !ending.lost_node
                         ? find_hidden_failure(job, run, ending)
                         : std::nullopt;
  if (!as_if) return apply_rules(job, run, ending, first, why);
  const Explanation why_hidden = find_explanation(job, run, *as_if);
  const HiddenFailure hidden{*as_if->effect(), why_hidden.error,
                             decide_on_failure(job, run, ending, *as_if, why_hidden)};
  Decision decision = apply_rules(job, run, ending, first, why, &hidden);
  decision.reported_rank = as_if->reported_rank;
  return decision;
}

}  // namespace

Decision decide_verdict(const JobEvidence& job) {
  const auto first_run_with = [&](bool (*test)(const JobFinding&)) {
    return first_of(job.runs, [&](const Run& run) {
      return any_of(job.findings,
                    [&](auto& one) { return one.restart == run.restart && test(one); });
    });
  };
  if (const Run* run = first_run_with(is_death_of_slurmstepd)) return decide_run(job, *run);
  Decision decision = decide_run(job, job.runs.back());
  const auto ran_its_script = [](const Run& run) { return run.has_batch_step; };
  if (decision.blame == Blame::kApplication &&
      std::any_of(job.runs.begin(), job.runs.end() - 1, ran_its_script))
    decision.caveats.push_back(Caveat::kRequeued);
  const Run* earlier = decision.blame == Blame::kNone ? first_run_with(is_lost_node) : nullptr;
  return earlier ? decide_run(job, *earlier) : decision;
}

}  // namespace stepmortem
