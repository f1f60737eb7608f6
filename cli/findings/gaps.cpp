#include "cli/findings/gaps.h"

#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

bool could_not_write(const NodeStep& node_step) {
  return node_step.events_lost || node_step.recorders_events_lost;
}

std::vector<std::string> gaps_of(const NodeStep& node_step) {
  std::vector<std::string> gaps;
  if (could_not_write(node_step))
    gaps.emplace_back("Events were lost, as the spool could not be written.");
  if (node_step.is_damaged)
    gaps.emplace_back("Events are missing: a file was damaged, or the recorder stopped early.");
  if (node_step.has_rebooted)
    gaps.emplace_back("The node has rebooted since, which may be what cut the file.");
  if (node_step.end_seen_late)
    gaps.emplace_back("The recorder saw the end too late, so the fabric's state is left out.");
  if (node_step.end->exit_hook_skipped)
    gaps.emplace_back("slurmstepd exited without its usual clean-up.");
  for (const auto& note : node_step.notes) gaps.push_back(note->text);
  for (const auto& log : node_step.logs) {
    const char* what = event::is_job_output(log->source) ? "The job's output" : "The node's logs";
    if (!log->shared_with.empty()) {
      gaps.push_back(
          format("The job's output is shared with job {}, so its errors are no evidence.",
                 log->shared_with));
    }
    for (const auto& notice : log->notices) gaps.push_back(format("{}: {}.", what, notice));
  }
  return gaps;
}

}  // namespace

void note_gaps(const Step& step, std::vector<std::string>& notes) {
  std::map<std::string, std::set<std::string>> nodes_by_gap;
  std::set<std::string> with_orphans;
  std::size_t unfinished = 0;
  for (const auto& node_step : step.node_steps) {
    for (const auto& gap : gaps_of(node_step)) nodes_by_gap[gap].insert(node_step.node);
    if (node_step.state < StepState::kVanished || node_step.vanished->rebooted) continue;
    for (const auto& [rank, task] : node_step.tasks) {
      if (task.wait_status) continue;
      ++unfinished;
      with_orphans.insert(node_step.node);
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

std::set<std::string> find_nodes_with_lost_events(const std::vector<Step>& steps, int run) {
  std::set<std::string> nodes;
  for (const auto& step : steps) {
    if (step.restart != run) continue;
    for (const auto& node_step : step.node_steps) {
      if (node_step.is_damaged || could_not_write(node_step)) nodes.insert(node_step.node);
    }
  }
  return nodes;
}

std::set<std::string> find_unwatched_nodes(const JobFinding& failure,
                                           const std::vector<Step>& steps,
                                           const UnwatchedSteps& of_clean_nodes) {
  const std::string& failed_step = failure.facts.step;
  std::set<std::string> nodes;
  for (const auto& step : steps) {
    const bool ran_then = step.started <= failure.time && failure.time <= step.last_seen;
    if (step.restart != failure.restart || (step.name != failed_step && !ran_then)) continue;
    for (const auto& node_step : step.node_steps) {
      if (node_step.end && !node_step.was_watched) nodes.insert(node_step.node);
    }
  }
  for (const auto& [names, clean_nodes] : of_clean_nodes) {
    if (failed_step == kBatchStep || hostlist_contains(names, failed_step).value_or(false))
      nodes.insert(clean_nodes.begin(), clean_nodes.end());
  }
  return nodes;
}

}  // namespace stepmortem
