#include "cli/summary/pending.h"

namespace stepmortem {
namespace {

// A recorder waits up to 3 s for the controller, and on a node without trouble it waits 2 s for the
// job's next step. So whatever has not arrived after this much longer time is taken for lost.
constexpr std::chrono::seconds kLongestDelivery{30};

bool awaits_recorder(const Run& run) {
  return any_of(run.steps, [](const Step* step) {
    return any_of(step->node_steps, [](auto& node_step) { return node_step.awaits_recorder; });
  });
}

bool is_incomplete(const Run& run, const Summary& summary) {
  const bool is_running = run.state == SlurmState::kRunning && !run.lacks_batch_step;
  return awaits_recorder(run) || run.steps.empty() ||
         (!is_running && (run.lacks_batch_step || !summary.silent_nodes.empty()));
}

}  // namespace

void note_unfinished_records(const Run& last, Summary& summary) {
  std::set<std::string> nodes;
  for (const Step* step : last.steps) {
    for (const auto& node_step : step->node_steps) {
      if (node_step.awaits_recorder && node_step.was_watched) nodes.insert(node_step.node);
    }
  }
  if (nodes.empty()) return;
  summary.more_to_come = true;
  summary.notes.push_back(
      format("More is to come: the recorder on {} was still collecting evidence.",
             compress_hostlist(nodes)));
}

void note_what_is_to_come(const Run& last, Duration now, Summary& summary, Decision& decision) {
  if (last.lacks_batch_step)
    summary.notes.emplace_back(
        "The batch script's record has not arrived. It comes when the script ends, if its node saw "
        "trouble.");
  if (std::chrono::abs(now - summary.last_seen) > kLongestDelivery || !is_incomplete(last, summary))
    return;
  summary.more_to_come = true;
  summary.notes.emplace_back(
      "More is to come: not all of the job's events have reached the archive yet.");
  if (decision.is_final) return;
  // A crash keeps its blame without the other nodes' events, just as it would if they never came.
  if (decision.finding && decision.finding->kind == kind::kTaskCrashed && !awaits_recorder(last)) {
    decision.caveats.push_back(Caveat::kMoreToComeOfCrash);
  } else {
    decision.withhold_blame(Caveat::kMoreToCome);
  }
}

}  // namespace stepmortem
