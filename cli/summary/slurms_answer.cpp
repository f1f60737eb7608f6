#include "cli/summary/slurms_answer.h"

#include "cli/findings/job_end.h"
#include "common/base/hostlist.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// Slurm still works where a node's clock is some minutes off the controller's.
constexpr Duration kWorstSkew = std::chrono::minutes(10);

// A script may exit with 0 although Slurm has ended its job.
bool shows_the_end(const NodeStep& node_step, const event::JobState& reported) {
  const auto* answer = best_answer(node_step);
  const Task* script = script_of(node_step);
  return answer ? shows_end_of_run((*answer)->state())
                : script && script->wait_status == 0 &&
                      (reported.state() == SlurmState::kCompleted ||
                       !shows_end_of_run(reported.state()));
}

// Returns the start by the controller's clock. Returns nothing if no recorder asked the controller,
// or if the job had been requeued by then.
std::optional<std::int64_t> find_recorded_start(const Summary& summary) {
  std::optional<std::int64_t> start;
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      const auto* answer = best_answer(node_step);
      if (answer && !was_requeued(**answer, step.restart))
        start = std::max(start, (*answer)->start_seconds);
    }
  }
  return start;
}

}  // namespace

bool lacks_a_node(const std::vector<NodeStep>& node_steps) {
  std::set<std::string_view> nodes;
  int most = 0;
  for (const auto& node_step : node_steps) {
    if (!node_step.clean && !node_step.end) return true;
    nodes.insert(node_step.node);
    most = std::max(most, node_step.start->node_count.value_or(0));
  }
  return static_cast<int>(nodes.size()) < most;
}

bool adds_to_record(const event::JobState& reported, const std::vector<NodeStep>& node_steps) {
  return lacks_a_node(node_steps) || !any_of(node_steps, [&](const NodeStep& node_step) {
           return shows_the_end(node_step, reported);
         });
}

bool is_later_job(const event::JobState& reported, const Summary& summary) {
  if (!reported.submit_seconds) return false;
  const Duration gap = std::chrono::seconds(*reported.submit_seconds) - summary.last_seen;
  if (summary.uid && reported.uid != summary.uid) return gap > -kWorstSkew;
  if (reported.restarts > 0) return false;  // A requeue counts as a new submission.
  if (const auto start = find_recorded_start(summary)) return reported.submit_seconds > start;
  if (gap <= summary.clock_skew || gap > kWorstSkew) return gap > kWorstSkew;
  // So small a gap may only mean that the node's clock is behind, so something else must differ
  // too.
  const auto is_of_the_record = [&](const std::string& node) {
    return summary.nodes.count(node) > 0;
  };
  const auto has_failed = [](const Step& step) { return step.state >= StepState::kFailed; };
  const auto* batch = first_of(summary.steps, [](auto& step) { return step.name == kBatchStep; });
  const bool has_not_failed =
      has(std::array{SlurmState::kPending, SlurmState::kRunning, SlurmState::kCompleted},
          reported.state());
  return !any_of(expand_hostlist(reported.nodes), is_of_the_record) ||
         (has_not_failed && (batch ? has_failed(*batch) : all_of(summary.steps, has_failed)));
}

// The times must fit as well as the user, because the spool may be a copy from another cluster.
bool is_same_job(const event::JobState& reported, const Summary& summary) {
  const Duration start = std::chrono::seconds(reported.start_seconds.value_or(0));
  const bool has_run_before = reported.restarts > 0;
  return reported.uid == summary.uid && !is_later_job(reported, summary) &&
         (has_run_before || std::chrono::abs(summary.started - start) < kWorstSkew ||
          (start < summary.started &&
           summary.last_seen <
               std::chrono::seconds(reported.end_seconds.value_or(0)) + kWorstSkew));
}

void add_slurms_answer(const event::JobState& reported, std::vector<Step>& steps) {
  const int restart = steps.back().restart;
  Step* step =
      first_of(steps, [&](auto& one) { return one.restart == restart && one.name == kBatchStep; });
  if (!step) step = first_of(steps, [&](auto& one) { return one.restart == restart; });
  const Duration ended = std::chrono::seconds(reported.end_seconds.value_or(0));
  const Duration asked =
      reported.state() == SlurmState::kRunning ? step->last_seen : std::max(step->last_seen, ended);
  step->node_steps.front().job_states.push_back(
      {std::make_shared<SharedBody<event::JobState>>(
           SharedBody<event::JobState>{to_line(to_json(reported))}),
       asked});
}

}  // namespace stepmortem
