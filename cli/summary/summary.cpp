#include "cli/summary/summary.h"

#include "cli/findings/cable_findings.h"
#include "cli/findings/job_findings.h"
#include "cli/findings/lost_nodes.h"
#include "cli/summary/cuts.h"
#include "cli/summary/pending.h"
#include "cli/summary/reused_ids.h"
#include "cli/summary/slurms_answer.h"
#include "common/base/hostlist.h"
#include "common/events/event.h"

namespace stepmortem {
namespace {

// This holds the nodes that sent a node.clean event. The key is that event's list of steps.
using CleanNodes = std::map<std::string, std::set<std::string>>;

void identify_job(const NodeStep& node_step, Summary& summary) {
  if (!summary.uid) summary.uid = node_step.uid();
  if (summary.user.empty()) summary.user = node_step.start->user;
  if (summary.alias.empty()) summary.alias = alias_of(*node_step.start);
  if (!summary.array_job)
    std::tie(summary.array_job, summary.array_task) =
        std::tie(node_step.start->array_job, node_step.start->array_task);
  // A step may have a name of its own, so the batch step's is preferred.
  if (summary.name.empty() || (node_step.step == kBatchStep && !node_step.start->job_name.empty()))
    summary.name = node_step.start->job_name;
  for (const auto& output : node_step.outputs) {
    const bool is_better = node_step.step == kBatchStep ||
                           (summary.stderr_path.empty() && summary.stdout_path.empty());
    if (is_better)
      std::tie(summary.stderr_path, summary.stdout_path) =
          std::tie(output->stderr_path, output->stdout_path);
  }
}

std::set<std::string> find_silent_nodes(const Step& step, const CleanNodes& clean) {
  const auto* reported =
      first_of(step.node_steps, [](const NodeStep& node_step) { return bool(node_step.start); });
  if (!reported || reported->start->node_count <= static_cast<int>(step.node_steps.size()))
    return {};
  auto silent = expand_hostlist(reported->start->node_list);
  for (const auto& node_step : step.node_steps) silent.erase(node_step.node);
  for (const auto& [steps, nodes] : clean) {
    if (!hostlist_contains(steps, step.name).value_or(false)) continue;
    for (const auto& node : nodes) silent.erase(node);
  }
  return silent;
}

void add_lost_nodes(const Run& run, Summary& summary) {
  std::set<std::string> nodes = summary.nodes;
  std::set<std::string> without_end = summary.silent_nodes;
  for (const Step* step : run.steps) {
    if (step == run.steps.front())
      nodes.merge(expand_hostlist(step->node_steps.front().start->job_nodes));
    for (const auto& node_step : step->node_steps) {
      if (!node_step.end) without_end.insert(node_step.node);
    }
  }
  auto lost = judge_lost_nodes(run, nodes, without_end);
  if (!lost) return;
  summary.nodes.insert(lost->nodes.begin(), lost->nodes.end());
  summary.findings.push_back(std::move(*lost));
}

void set_state(const Run& last, Blame blame, Summary& summary) {
  summary.slurm_state = last.state;
  summary.slurm_state_name =
      last.state == SlurmState::kOther ? last.answer->state_name : name_of(last.state);
  if (last.answer && !last.answer->name.empty()) summary.name = last.answer->name;
  for (const auto& step : summary.steps) {
    // A requeue kills the tasks of the run before it, which is no failure of the job.
    if (step.restart == last.restart || step.state >= StepState::kVanished)
      summary.state = std::max(summary.state, step.state);
  }
  if (summary.state == StepState::kFailed && last.state == SlurmState::kCompleted)
    summary.state = StepState::kCompleted;
  if (summary.state == StepState::kFailed && last.state == SlurmState::kRunning &&
      blame == Blame::kNone)
    summary.state = StepState::kRunning;
  if (summary.state == StepState::kRunning && last.state != SlurmState::kUnknown &&
      last.state != SlurmState::kRunning)
    summary.state =
        last.state == SlurmState::kCompleted ? StepState::kCompleted : StepState::kFailed;
}

// Nothing is missing if each of Slurm's nodes saw no trouble, and Slurm knows of none either.
bool all_nodes_were_clean(const std::optional<event::JobState>& reported, const Summary& summary) {
  return reported &&
         (reported->state() == SlurmState::kCompleted ||
          reported->state() == SlurmState::kRunning) &&
         includes(summary.clean_nodes, expand_hostlist(reported->nodes));
}

bool went_to_srun_alone(const Run& run, const Summary& summary) {
  return !run.has_batch_step && !run.lacks_batch_step && summary.stderr_path.empty() &&
         summary.stdout_path.empty() && summary.output_ends.empty();
}

Summary summarize_one(std::uint32_t job, std::vector<NodeStep> node_steps,
                      const CollectedJob& collected, const Viewpoint& view) {
  const auto& reported = collected.slurm;
  const bool needs_answer = reported && view.step.empty() && adds_to_record(*reported, node_steps);
  Summary summary;
  summary.job = job;
  summary.clock_skew = view.clock_skew;
  summary.started = node_steps.front().started;
  CleanNodes clean;
  UnwatchedSteps unwatched;
  NodesRanks ranks;
  for (const auto& node_step : node_steps) {
    identify_job(node_step, summary);
    summary.last_seen = std::max({summary.last_seen, node_step.started, node_step.last_seen});
    summary.nodes.insert(node_step.node);
    if (!node_step.clean) continue;
    clean[node_step.clean->steps].insert(node_step.node);
    summary.clean_nodes.insert(node_step.node);
    if (!node_step.clean->unwatched.empty())
      unwatched[node_step.clean->unwatched].insert(node_step.node);
    if (!node_step.clean->ranks.empty()) ranks.emplace_back(node_step.node, node_step.clean->ranks);
  }
  for (const auto& node_step : node_steps) {
    if (!node_step.clean) summary.clean_nodes.erase(node_step.node);
  }
  const auto switches = find_switches_of_nodes(node_steps);
  erase_if(node_steps, [&](const NodeStep& node_step) {
    return node_step.clean || (!view.step.empty() && node_step.step != view.step);
  });
  summary.steps = assemble_steps(std::move(node_steps));
  // A node that was silent only in an earlier run casts no doubt on the last run.
  std::set<std::string> silent_in_last_run;
  for (const auto& step : summary.steps) {
    note_gaps(step, summary.notes);
    auto silent = find_silent_nodes(step, clean);
    if (step.restart == summary.steps.back().restart)
      silent_in_last_run.insert(silent.begin(), silent.end());
    summary.silent_nodes.merge(silent);
  }
  summary.nodes.insert(summary.silent_nodes.begin(), summary.silent_nodes.end());
  if (reported && is_later_job(*reported, summary)) summary.later_job = reported;
  summary.has_slurms_answer =
      needs_answer && !summary.steps.empty() && is_same_job(*reported, summary);
  if (summary.has_slurms_answer) add_slurms_answer(*reported, summary.steps);

  summary.crashes = merge_crashes(summary.steps);
  summary.findings = judge_processes(job, summary.steps, summary.crashes, view.clock_skew);
  auto runs = describe_runs(summary.steps, summary.findings);
  if (runs.empty()) runs.emplace_back();
  for (const auto& run : runs) add_lost_nodes(run, summary);
  for (auto& finding : judge_surroundings(summary.steps))
    summary.findings.push_back(std::move(finding));
  for (auto& finding : judge_cables(summary.steps, switches))
    summary.findings.push_back(std::move(finding));
  const bool was_ended =
      any_of(summary.findings, [](auto& one) { return one.kind == kind::kJobEnded; });
  summary.stacks = merge_stacks_at_end(summary.steps, was_ended, !summary.silent_nodes.empty());
  for (auto& finding : judge_kernel_waits(summary.stacks))
    summary.findings.push_back(std::move(finding));
  const JobEvidence evidence{
      summary.steps, runs,  summary.findings, summary.nodes, silent_in_last_run,
      unwatched,     ranks, view.clock_skew,  summary.stacks};
  Decision decision = decide_verdict(evidence);
  set_state(runs.back(), decision.blame, summary);
  if (const auto& nodes = decision.unwatched_nodes; !nodes.empty()) {
    summary.notes.push_back(format(
        "No recorder watched the job to its end on {}, so a fault there may have gone unseen.",
        compress_hostlist(nodes)));
  }
  if (collected.archive_read_at && view.step.empty() && !all_nodes_were_clean(reported, summary))
    note_what_is_to_come(runs.back(), *collected.archive_read_at, summary, decision);
  if (!collected.archive_read_at) note_unfinished_records(runs.back(), summary);
  note_cuts(collected, summary, decision);
  summary.verdict = word_verdict(decision, evidence);
  summary.output_ends = find_output_ends(summary.steps);
  if (summary.verdict.next == kReadTheOutput && went_to_srun_alone(runs.back(), summary))
    summary.verdict.next =
        "Ask the job's owner for its output. That went to srun, and no node has it.";
  return summary;
}

std::optional<Summary> summarize_without_record(std::uint32_t job,
                                                const event::JobState& reported) {
  Summary summary{job, reported.uid, "", reported.name};
  std::vector<Run> runs(1);
  runs[0].answer = &reported;
  runs[0].state = summary.slurm_state = reported.state();
  summary.slurm_state_name = reported.state_name;
  summary.nodes = summary.silent_nodes = expand_hostlist(reported.nodes);
  add_lost_nodes(runs[0], summary);
  if (summary.findings.empty()) return std::nullopt;
  summary.state = StepState::kFailed;
  summary.started = std::chrono::seconds(reported.start_seconds.value_or(0));
  summary.last_seen = std::chrono::seconds(reported.end_seconds.value_or(0));
  const JobEvidence evidence{
      summary.steps, runs, summary.findings, summary.nodes, summary.silent_nodes, {}, {}, {},
      summary.stacks};
  summary.verdict = word_verdict(decide_verdict(evidence), evidence);
  summary.has_slurms_answer = true;
  summary.has_record = false;
  return summary;
}

}  // namespace

std::vector<Summary> summarize(CollectedJob collected, const Viewpoint& view) {
  std::vector<Summary> summaries;
  if (collected.jobs.empty()) return summaries;
  const auto job = static_cast<std::uint32_t>(*collected.jobs.begin());
  for (auto& node_steps : split_by_job(std::move(collected.node_steps)))
    summaries.push_back(summarize_one(job, std::move(node_steps), collected, view));
  if (collected.slurm && (summaries.empty() || summaries.back().later_job)) {
    if (auto summary = summarize_without_record(job, *collected.slurm))
      summaries.push_back(std::move(*summary));
  }
  for (auto& summary : summaries)
    summary.notes.insert(summary.notes.begin(), collected.notes.begin(), collected.notes.end());
  return summaries;
}

}  // namespace stepmortem
