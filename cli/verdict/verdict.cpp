#include "cli/verdict/verdict.h"

#include <csignal>

#include "cli/verdict/rules.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

// A rank that failed by itself printed none of the victims' lines. Without labels, it shows only by
// having failed well before enough others.
bool only_victims_failed(const Case& facts, const FindingList& later) {
  if (facts.word.victims.empty() || !facts.failure) return false;
  std::set<long> labelled;
  std::uint64_t lines = 0;
  for (const auto* victim : facts.word.victims) {
    labelled.merge(labelled_ranks(*victim, facts.word));
    lines = std::max(lines, victim->count);
  }
  if (facts.word.has_launcher && !facts.failure->log && facts.failure->kind == kind::kTaskFailed)
    return true;
  const auto ranks = expand_numbers(text_at(facts.failure->fields, "ranks"));
  if (!labelled.empty())
    return std::includes(labelled.begin(), labelled.end(), ranks.begin(), ranks.end());
  std::uint64_t others = 0;
  for (const auto* finding : later) {
    if (finding->steps == facts.failure->steps && finding->meaning().role == Role::kFailure)
      others += finding->count;
  }
  return others < lines;
}

Verdict apply_rules(const Case& facts) {
  for (auto rule = verdict_rules().begin();; ++rule) {
    if (auto verdict = rule->decide(facts)) {
      verdict->rule = rule->name;
      return std::move(*verdict);
    }
  }
}

// A crash of slurmstepd is Slurm's fault, and a reboot under a job the node's, whatever was lost.
bool stands_without(const JobFinding& failure, const std::set<std::string>& with_losses) {
  return failure.kind == kind::kStepdCrashed ||
         (failure.kind == kind::kNodeRebooted &&
          std::includes(failure.nodes.begin(), failure.nodes.end(), with_losses.begin(),
                        with_losses.end()));
}

// A lost line may have held an earlier failure, a cancel or an outside cause.
Verdict withhold_blame(Verdict verdict, const std::set<std::string>& nodes) {
  verdict.blame = Blame::kUnknown;
  verdict.summary += format("; but events of {} are lost, and the cause may be among them",
                            compress_hostlist(nodes));
  verdict.next = "Read the job's own output, and slurmd's log on those nodes. " + verdict.next;
  verdict.nodes.clear();
  return verdict;
}

Duration latest_news(const Run& run) {
  Duration latest{};
  for (const Step* step : run.steps) {
    for (const auto& part : step->parts) {
      latest = std::max({latest, part.last_seen, part.so_far.time});
      if (!part.port_events.empty()) latest = std::max(latest, part.port_events.back().time);
      if (!part.logs.empty()) latest = std::max(latest, part.logs.back().time);
    }
  }
  return latest;
}

void look_around(const FailedJob& failed, Case& facts) {
  facts.cause = find_outside_cause(failed);
  facts.symptoms = find_symptoms(failed);
}

Verdict judge_run(const JobEvidence& job, const Run& run) {
  Case facts{job, run};
  FindingList findings = pointers_to(job.findings);
  erase_if(findings, [&](const JobFinding* one) { return one->restart != run.restart; });
  const Tolerance tolerance = find_tolerated(run, findings, job.clock_skew);
  for (const auto* finding : findings) {
    if (is_lost_node(*finding)) facts.lost_node = finding;
    if (!finding->log && tolerance.covers(*finding)) facts.tolerated.push_back(finding);
  }
  erase_if(findings, [&](const JobFinding* one) { return tolerance.covers(*one); });

  const auto with_losses = find_nodes_with_lost_events(job.steps, run.restart);
  if (!with_losses.empty()) facts.state = StepState::kUnknown;
  for (const Step* step : run.steps) {
    if (tolerance.steps.count(step->name) == 0) facts.state = std::max(facts.state, step->state);
  }
  if (facts.state == StepState::kRunning && run.state == "COMPLETED")
    facts.state = StepState::kCompleted;
  if (facts.state != StepState::kUnknown && run.state == "RUNNING")
    facts.state = StepState::kRunning;

  const FailureOrder order = order_failures(findings, job.clock_skew);
  const JobFinding* effect = order.first ? order.first : order.ended_by;
  if (!effect) {
    if (facts.state == StepState::kRunning)
      look_around({findings, job.nodes, latest_news(run) + job.clock_skew, false, true}, facts);
    return apply_rules(facts);
  }
  facts.word = read_job_word(run, findings, tolerance, *effect);
  erase_if(findings, [&](const JobFinding* one) {
    return one->is_from_output() && !has(facts.word.all, one);
  });
  look_around({findings, job.nodes, effect->time + job.clock_skew,
               int_at(effect->fields, "signal") == SIGBUS, !order.first},
              facts);
  facts.unwatched_nodes = find_unwatched_nodes(*effect, job.steps, job.unwatched_on_clean_nodes);

  const Scene scene{job, run, tolerance, facts.word, *effect, order.earliest};
  if (facts.word.error) facts.place = find_place(*facts.word.error, scene);
  const auto named = name_failed_rank(scene);
  const JobFinding& told = named ? *named : *effect;
  (told.meaning().role == Role::kFailure ? facts.failure : facts.end) = &told;
  facts.only_victims_failed = only_victims_failed(facts, order.later);

  Verdict verdict = apply_rules(facts);
  if (named) verdict.consequences.push_back(effect->summary());
  for (const auto* finding : facts.word.victims) {
    if (!has(verdict.evidence, finding->summary()))
      verdict.consequences.push_back(finding->summary());
  }
  for (const auto* finding : order.later) verdict.consequences.push_back(finding->summary());
  verdict.unwatched_nodes = facts.unwatched_nodes;
  verdict.is_final |= order.first && stands_without(*order.first, with_losses);
  return with_losses.empty() || verdict.is_final ? verdict
                                                 : withhold_blame(std::move(verdict), with_losses);
}

}  // namespace

std::string whole_summary(const Verdict& verdict) {
  std::string text = verdict.summary;
  for (const auto& sentence : verdict.whereabouts) text += ". " + sentence;
  return text;
}

Verdict reach_verdict(const JobEvidence& job) {
  const auto first_run_with = [&](bool (*test)(const JobFinding&)) {
    return first_of(job.runs, [&](const Run& run) {
      return any_of(job.findings,
                    [&](auto& one) { return one.restart == run.restart && test(one); });
    });
  };
  if (const Run* run = first_run_with(is_death_of_slurmstepd)) return judge_run(job, *run);
  Verdict verdict = judge_run(job, job.runs.back());
  const auto ran_its_script = [](const Run& run) { return run.has_batch_step; };
  if (verdict.blame == Blame::kApplication &&
      std::any_of(job.runs.begin(), job.runs.end() - 1, ran_its_script))
    verdict.summary += "; the job had been requeued, and may have met the files of its earlier run";
  const Run* earlier = verdict.blame == Blame::kNone ? first_run_with(is_lost_node) : nullptr;
  return earlier ? judge_run(job, *earlier) : verdict;
}

}  // namespace stepmortem
