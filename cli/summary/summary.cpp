#include "cli/summary/summary.h"

#include "cli/findings/job_findings.h"
#include "cli/findings/lost_nodes.h"
#include "cli/summary/cuts.h"
#include "cli/summary/pending.h"
#include "cli/summary/reused_ids.h"
#include "cli/summary/slurms_answer.h"
#include "common/base/hostlist.h"
#include "common/events/event.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// By the list of steps that they stand for.
using CleanNodes = std::map<std::string, std::set<std::string>>;

void identify_job(const NodeStep& part, Summary& summary) {
  if (!summary.uid) summary.uid = part.uid();
  if (summary.user.empty()) summary.user = part.start->user;
  if (summary.alias.empty()) summary.alias = alias_of(*part.start);
  if (!summary.array_job)
    std::tie(summary.array_job, summary.array_task) =
        std::tie(part.start->array_job, part.start->array_task);
  // A step may have a name of its own.
  if (summary.name.empty() || (part.step == "batch" && !part.start->job_name.empty()))
    summary.name = part.start->job_name;
  for (const auto& output : part.outputs) {
    const bool is_better =
        part.step == "batch" || (summary.stderr_path.empty() && summary.stdout_path.empty());
    if (is_better)
      std::tie(summary.stderr_path, summary.stdout_path) =
          std::tie(output->stderr_path, output->stdout_path);
  }
}

std::set<std::string> find_silent_nodes(const Step& step, const CleanNodes& clean) {
  const auto* told = first_of(step.parts, [](const NodeStep& part) { return bool(part.start); });
  if (!told || told->start->node_count <= static_cast<int>(step.parts.size())) return {};
  auto silent = expand_hostlist(told->start->node_list);
  for (const auto& part : step.parts) silent.erase(part.node);
  for (const auto& [steps, nodes] : clean) {
    if (!hostlist_contains(steps, step.name).value_or(false)) continue;
    for (const auto& node : nodes) silent.erase(node);
  }
  return silent;
}

void add_lost_nodes(const Run& run, Summary& summary) {
  std::set<std::string> nodes = summary.nodes;
  std::set<std::string> unheard = summary.silent_nodes;
  for (const Step* step : run.steps) {
    if (step == run.steps.front())
      nodes.merge(expand_hostlist(step->parts.front().start->job_nodes));
    for (const auto& part : step->parts) {
      if (!part.end) unheard.insert(part.node);
    }
  }
  auto lost = judge_lost_nodes(run, nodes, unheard);
  if (!lost) return;
  summary.nodes.insert(lost->nodes.begin(), lost->nodes.end());
  summary.findings.push_back(std::move(*lost));
}

void settle_state(const Run& last, Summary& summary) {
  summary.slurm_state = last.state;
  if (last.answer && !last.answer->name.empty()) summary.name = last.answer->name;
  for (const auto& step : summary.steps) {
    // A requeue kills the tasks of the run before it, which is no failure of the job.
    if (step.restart == last.restart || step.state >= StepState::kVanished)
      summary.state = std::max(summary.state, step.state);
  }
  if (summary.state == StepState::kFailed && last.state == "COMPLETED")
    summary.state = StepState::kCompleted;
  if (summary.state == StepState::kFailed && last.state == "RUNNING" &&
      summary.verdict.blame == Blame::kNone)
    summary.state = StepState::kRunning;
  if (summary.state == StepState::kRunning && !last.state.empty() && last.state != "RUNNING")
    summary.state = last.state == "COMPLETED" ? StepState::kCompleted : StepState::kFailed;
}

Summary summarize_one(std::uint32_t job, std::vector<NodeStep> parts, const CollectedJob& collected,
                      const Viewpoint& view) {
  const auto& told = collected.slurm;
  const bool needs_answer = told && view.step.empty() && adds_to_record(*told, parts);
  Summary summary;
  summary.job = job;
  summary.clock_skew = view.clock_skew;
  summary.started = parts.front().started;
  CleanNodes clean;
  UnwatchedSteps unwatched;
  NodesRanks ranks;
  for (const auto& part : parts) {
    identify_job(part, summary);
    summary.last_seen = std::max({summary.last_seen, part.started, part.last_seen});
    summary.nodes.insert(part.node);
    if (!part.clean) continue;
    clean[part.clean->steps].insert(part.node);
    summary.clean_nodes.insert(part.node);
    if (!part.clean->unwatched.empty()) unwatched[part.clean->unwatched].insert(part.node);
    if (!part.clean->ranks.empty()) ranks.emplace_back(part.node, part.clean->ranks);
  }
  for (const auto& part : parts) {
    if (!part.clean) summary.clean_nodes.erase(part.node);
  }
  erase_if(parts, [&](const NodeStep& part) {
    return part.clean || (!view.step.empty() && part.step != view.step);
  });
  summary.steps = assemble_steps(std::move(parts));
  // A node of an earlier run has nothing to say of the last.
  std::set<std::string> silent_in_last_run;
  for (const auto& step : summary.steps) {
    note_gaps(step, summary.notes);
    auto silent = find_silent_nodes(step, clean);
    if (step.restart == summary.steps.back().restart)
      silent_in_last_run.insert(silent.begin(), silent.end());
    summary.silent_nodes.merge(silent);
  }
  summary.nodes.insert(summary.silent_nodes.begin(), summary.silent_nodes.end());
  if (told && is_later_job(*told, summary)) summary.later_job = told;
  summary.has_slurms_answer = needs_answer && !summary.steps.empty() && is_same_job(*told, summary);
  if (summary.has_slurms_answer) add_slurms_answer(*told, summary.steps);

  summary.crashes = merge_crashes(summary.steps);
  summary.findings = judge_processes(job, summary.steps, summary.crashes, view.clock_skew);
  auto runs = describe_runs(summary.steps, summary.findings);
  if (runs.empty()) runs.emplace_back();
  for (const auto& run : runs) add_lost_nodes(run, summary);
  for (auto& finding : judge_surroundings(summary.steps))
    summary.findings.push_back(std::move(finding));
  const bool was_ended =
      any_of(summary.findings, [](auto& one) { return one.kind == kind::kJobEnded; });
  summary.stacks = merge_stacks_at_end(summary.steps, was_ended, !summary.silent_nodes.empty());
  for (auto& finding : judge_kernel_waits(summary.stacks))
    summary.findings.push_back(std::move(finding));
  summary.verdict =
      reach_verdict({summary.steps, runs, summary.findings, summary.nodes, silent_in_last_run,
                     unwatched, ranks, view.clock_skew, summary.stacks});
  settle_state(runs.back(), summary);
  if (const auto& nodes = summary.verdict.unwatched_nodes; !nodes.empty()) {
    summary.notes.push_back(format(
        "No recorder watched the job to its end on {}, so a fault there may have gone unseen.",
        compress_hostlist(nodes)));
  }
  if (collected.archive_read_at && view.step.empty())
    note_what_is_to_come(runs.back(), *collected.archive_read_at, summary);
  note_cuts(collected, summary);
  return summary;
}

std::optional<Summary> summarize_without_record(std::uint32_t job, const event::JobState& told) {
  Summary summary{job, told.uid, "", told.name};
  Run run;
  run.answer = &told;
  run.state = summary.slurm_state = told.state;
  summary.nodes = summary.silent_nodes = expand_hostlist(told.nodes);
  add_lost_nodes(run, summary);
  if (summary.findings.empty()) return std::nullopt;
  summary.state = StepState::kFailed;
  summary.started = std::chrono::seconds(told.start_seconds.value_or(0));
  summary.last_seen = std::chrono::seconds(told.end_seconds.value_or(0));
  summary.verdict = reach_verdict({summary.steps,
                                   {run},
                                   summary.findings,
                                   summary.nodes,
                                   summary.silent_nodes,
                                   {},
                                   {},
                                   {},
                                   summary.stacks});
  summary.has_slurms_answer = true;
  return summary;
}

}  // namespace

std::vector<Summary> summarize(CollectedJob collected, const Viewpoint& view) {
  std::vector<Summary> summaries;
  if (collected.jobs.empty()) return summaries;
  const auto job = static_cast<std::uint32_t>(*collected.jobs.begin());
  for (auto& parts : tell_jobs_apart(std::move(collected.parts)))
    summaries.push_back(summarize_one(job, std::move(parts), collected, view));
  if (collected.slurm && (summaries.empty() || summaries.back().later_job)) {
    if (auto summary = summarize_without_record(job, *collected.slurm))
      summaries.push_back(std::move(*summary));
  }
  for (auto& summary : summaries)
    summary.notes.insert(summary.notes.begin(), collected.notes.begin(), collected.notes.end());
  return summaries;
}

}  // namespace stepmortem
