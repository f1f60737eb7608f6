#include "cli/summary/summary.h"

#include <algorithm>

#include "cli/summary/job_findings.h"
#include "cli/summary/reused_ids.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/events/event.h"
#include "common/events/event_types.h"

namespace stepmortem {
namespace {

// By the list of steps that they stand for.
using CleanNodes = std::map<std::string, std::set<std::string>>;

void identify_job(const Json& start, Summary& summary) {
  if (!summary.uid) summary.uid = integer_at(start, "uid");
  if (summary.user.empty()) summary.user = text_at(start, "user");
  if (summary.alias.empty()) summary.alias = alias_of(start);
}

std::vector<std::string> gaps_of(const NodeStep& part) {
  std::vector<std::string> gaps;
  if (part.events_lost || !part.all(event::kRecordCut).empty())
    gaps.emplace_back("Events were lost, as the spool could not be written.");
  if (flag_at(part.end.json(), "exit_hook_skipped"))
    gaps.emplace_back("slurmstepd exited without its usual clean-up.");
  for (const Fact* note : part.all(event::kStepNote)) gaps.push_back(text_at(note->json(), "text"));
  for (const Fact* log : part.all(event::kLog)) {
    const char* what =
        text_at(log->json(), "source") == "stderr" ? "The job's output" : "The node's logs";
    for (const auto& notice : texts_at(log->json(), "notices"))
      gaps.push_back(format("{}: {}.", what, notice));
  }
  return gaps;
}

void note_gaps(const Step& step, std::vector<std::string>& notes) {
  std::map<std::string, std::set<std::string>> nodes_by_gap;
  std::set<std::string> with_orphans;
  std::size_t unfinished = 0;
  for (const auto& part : step.parts) {
    for (const auto& gap : gaps_of(part)) nodes_by_gap[gap].insert(part.node);
    if (part.state < StepState::kVanished || flag_at(part.vanished.json(), "rebooted")) continue;
    for (const auto& [rank, task] : part.tasks) {
      if (task.wait_status) continue;
      ++unfinished;
      with_orphans.insert(part.node);
    }
  }
  for (const auto& [gap, nodes] : nodes_by_gap)
    notes.push_back(format("Step {} on {}: {}", step.name, compress_hostlist(nodes), gap));
  if (unfinished > 0) {
    notes.push_back(format(
        "On {}, {} of step {} had no exit recorded when slurmstepd died, and may still be running.",
        compress_hostlist(with_orphans), count_of(unfinished, "task"), step.name));
  }
}

void find_silent_nodes(const Step& step, const CleanNodes& clean, Summary& summary) {
  const auto told = std::find_if(step.parts.begin(), step.parts.end(),
                                 [](const NodeStep& part) { return bool(part.start); });
  if (told == step.parts.end() ||
      int_at(told->start.json(), "node_count") <= static_cast<int>(step.parts.size()))
    return;
  auto silent = expand_hostlist(text_at(told->start.json(), "node_list"));
  for (const auto& part : step.parts) silent.erase(part.node);
  for (const auto& [steps, nodes] : clean) {
    if (!hostlist_contains(steps, step.name).value_or(false)) continue;
    for (const auto& node : nodes) silent.erase(node);
  }
  summary.silent_nodes.merge(silent);
}

Summary summarize_one(std::uint32_t job, std::vector<NodeStep> parts, Duration clock_skew,
                      const std::string& only_step) {
  Summary summary;
  summary.job = job;
  summary.clock_skew = clock_skew;
  summary.started = parts.front().started;
  CleanNodes clean;
  for (const auto& part : parts) {
    identify_job((part.clean ? part.clean : part.start).json(), summary);
    summary.last_seen = std::max({summary.last_seen, part.started, part.last_seen});
    summary.nodes.insert(part.node);
    if (!part.clean) continue;
    clean[text_at(part.clean.json(), "steps")].insert(part.node);
    summary.clean_nodes.insert(part.node);
  }
  for (const auto& part : parts) {
    if (!part.clean) summary.clean_nodes.erase(part.node);
  }
  const auto is_left_out = [&](const NodeStep& part) {
    return part.clean || (!only_step.empty() && part.step != only_step);
  };
  parts.erase(std::remove_if(parts.begin(), parts.end(), is_left_out), parts.end());
  summary.steps = assemble_steps(std::move(parts));
  for (const auto& step : summary.steps) {
    // A requeue kills the tasks of the run before it, which is no failure of the job.
    if (step.restart == summary.steps.back().restart || step.state >= StepState::kVanished) {
      summary.state = std::max(summary.state, step.state);
    }
    note_gaps(step, summary.notes);
    find_silent_nodes(step, clean, summary);
  }
  summary.nodes.insert(summary.silent_nodes.begin(), summary.silent_nodes.end());
  summary.crashes = merge_crashes(summary.steps);
  summary.findings = judge_processes(job, summary.steps, summary.crashes);
  for (auto& finding : judge_surroundings(summary.steps))
    summary.findings.push_back(std::move(finding));
  summary.verdict = reach_verdict(
      {summary.steps, summary.findings, summary.nodes, summary.silent_nodes, clock_skew});
  return summary;
}

}  // namespace

std::vector<Summary> summarize(CollectedJob collected, Duration clock_skew,
                               const std::string& step) {
  std::vector<Summary> summaries;
  for (auto& parts : tell_jobs_apart(std::move(collected.parts))) {
    const auto job = static_cast<std::uint32_t>(*collected.jobs.begin());
    auto& notes =
        summaries.emplace_back(summarize_one(job, std::move(parts), clock_skew, step)).notes;
    notes.insert(notes.begin(), collected.notes.begin(), collected.notes.end());
  }
  return summaries;
}

}  // namespace stepmortem
