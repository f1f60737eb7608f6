#include "cli/verdict/questions.h"

#include <csignal>

#include "cli/verdict/lossy_links.h"
#include "cli/verdict/tolerated.h"

namespace stepmortem {
namespace {

StepState state_of_steps(const Run& run, const Ending& ending, const Tolerance& tolerance) {
  auto worst = ending.nodes_with_lost_events.empty() ? StepState::kCompleted : StepState::kUnknown;
  for (const Step* step : run.steps) {
    if (tolerance.steps.count(step->name) == 0) worst = std::max(worst, step->state);
  }
  if (worst == StepState::kRunning && run.state == SlurmState::kCompleted)
    return StepState::kCompleted;
  const bool goes_on = worst != StepState::kUnknown && run.state == SlurmState::kRunning;
  return goes_on ? StepState::kRunning : worst;
}

Duration time_of_latest_event(const Run& run) {
  Duration latest{};
  for (const Step* step : run.steps) {
    for (const auto& node_step : step->node_steps) {
      latest = std::max({latest, node_step.last_seen, node_step.so_far.time});
      if (!node_step.port_events.empty())
        latest = std::max(latest, node_step.port_events.back().time);
      if (!node_step.logs.empty()) latest = std::max(latest, node_step.logs.back().time);
    }
  }
  return latest;
}

}  // namespace

Ending find_ending(const JobEvidence& job, const Run& run) {
  Ending ending;
  for (const auto& finding : job.findings) {
    if (finding.restart != run.restart) continue;
    ending.findings.push_back(&finding);
    if (is_lost_node(finding)) ending.lost_node = &finding;
  }
  ending.nodes_with_lost_events = find_nodes_with_lost_events(job.steps, run.restart);
  return ending;
}

FirstFailure find_first_failure(const JobEvidence& job, const Run& run, const Ending& ending) {
  FirstFailure first;
  const Tolerance tolerance = find_tolerated(run, ending.findings, job.clock_skew);
  for (const auto* finding : ending.findings) {
    if (!tolerance.covers(*finding)) {
      first.findings.push_back(finding);
    } else if (!finding->log) {
      first.tolerated.push_back(finding);
    }
  }
  first.state = state_of_steps(run, ending, tolerance);
  first.order = order_failures(first.findings, job.clock_skew);
  if (!first.order.start()) return first;
  erase_if(first.findings, [&](const JobFinding* one) { return tolerance.printed(*one); });
  first.output = read_output_evidence(run, first.findings, *first.order.start());
  first.reported_rank = find_reported_rank({job, run, first.output, first.order});
  return first;
}

Explanation find_explanation(const JobEvidence& job, const Run& run, const FirstFailure& first) {
  Explanation why;
  const JobFinding* start = first.order.start();
  if (!start && first.state != StepState::kRunning) return why;
  auto first_ranks = first.order.earliest;
  erase_if(first_ranks, [](const JobFinding* one) { return one->is_in_batch_step(); });
  const FailedJob failed{first.findings,
                         job.nodes,
                         (start ? start->time : time_of_latest_event(run)) + job.clock_skew,
                         start && start->facts.signal == SIGBUS,
                         !first.order.first,
                         nodes_in(first_ranks)};
  why.cause = find_outside_cause(failed);
  why.symptoms = find_symptoms(failed);
  if (!start) return why;
  why.dead_port = find_needed_dead_port(failed);
  why.unreachable_node = find_unreachable_node(failed);
  why.troubled_ports = find_troubled_ports(failed);
  why.error = find_programs_error(run, first.findings, *start);
  if (why.error) why.place_of_error = find_place(*why.error, {job, run, first.output, first.order});
  why.unwatched_nodes = find_unwatched_nodes(*start, job.steps, job.unwatched_on_clean_nodes);
  return why;
}

}  // namespace stepmortem
