#include "cli/summary/slurms_answer.h"

#include "cli/findings/job_end.h"
#include "common/base/hostlist.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// Slurm still works where a node's clock is some minutes off the controller's.
constexpr Duration kWorstSkew = std::chrono::minutes(10);

// A script may exit with 0 although Slurm has ended its job.
bool tells_the_end(const NodeStep& part, const event::JobState& told) {
  const auto* answer = best_answer(part);
  const Task* script = script_of(part);
  return answer ? (*answer)->state != "COMPLETING" && (*answer)->state != "RUNNING"
                : script && script->wait_status == 0 &&
                      has(std::array{"COMPLETED", "COMPLETING", "RUNNING"}, told.state);
}

// By the controller's clock. Nothing if no recorder asked it, or if the job was to run again.
std::optional<std::int64_t> find_recorded_start(const Summary& summary) {
  std::optional<std::int64_t> start;
  for (const auto& step : summary.steps) {
    for (const auto& part : step.parts) {
      const auto* answer = best_answer(part);
      if (answer && !was_requeued(**answer, step.restart))
        start = std::max(start, (*answer)->start_seconds);
    }
  }
  return start;
}

}  // namespace

bool lacks_a_node(const std::vector<NodeStep>& parts) {
  std::set<std::string_view> nodes;
  int most = 0;
  for (const auto& part : parts) {
    if (!part.clean && !part.end) return true;
    nodes.insert(part.node);
    most = std::max(most, part.start->node_count.value_or(0));
  }
  return static_cast<int>(nodes.size()) < most;
}

bool adds_to_record(const event::JobState& told, const std::vector<NodeStep>& parts) {
  return lacks_a_node(parts) ||
         !any_of(parts, [&](const NodeStep& part) { return tells_the_end(part, told); });
}

bool is_later_job(const event::JobState& told, const Summary& summary) {
  if (!told.submit_seconds) return false;
  const Duration gap = std::chrono::seconds(*told.submit_seconds) - summary.last_seen;
  if (summary.uid && told.uid != summary.uid) return gap > -kWorstSkew;
  if (told.restarts > 0) return false;  // A requeue counts as a new submission.
  if (const auto start = find_recorded_start(summary)) return told.submit_seconds > start;
  if (gap <= summary.clock_skew || gap > kWorstSkew) return gap > kWorstSkew;
  // The node's clock may only be behind, so something else must differ too.
  const auto is_of_the_record = [&](const std::string& node) {
    return summary.nodes.count(node) > 0;
  };
  const auto has_failed = [](const Step& step) { return step.state >= StepState::kFailed; };
  const auto* batch = first_of(summary.steps, [](auto& step) { return step.name == "batch"; });
  const bool has_not_failed = has(std::array{"PENDING", "RUNNING", "COMPLETED"}, told.state);
  return !any_of(expand_hostlist(told.nodes), is_of_the_record) ||
         (has_not_failed && (batch ? has_failed(*batch) : all_of(summary.steps, has_failed)));
}

// A spool may also be a copy from another cluster.
bool is_same_job(const event::JobState& told, const Summary& summary) {
  const Duration start = std::chrono::seconds(told.start_seconds.value_or(0));
  const bool has_run_before = told.restarts > 0;
  return told.uid == summary.uid && !is_later_job(told, summary) &&
         (has_run_before || std::chrono::abs(summary.started - start) < kWorstSkew ||
          (start < summary.started &&
           summary.last_seen < std::chrono::seconds(told.end_seconds.value_or(0)) + kWorstSkew));
}

void add_slurms_answer(const event::JobState& told, std::vector<Step>& steps) {
  const int restart = steps.back().restart;
  Step* step =
      first_of(steps, [&](auto& one) { return one.restart == restart && one.name == "batch"; });
  if (!step) step = first_of(steps, [&](auto& one) { return one.restart == restart; });
  const Duration ended = std::chrono::seconds(told.end_seconds.value_or(0));
  const Duration asked =
      told.state == "RUNNING" ? step->last_seen : std::max(step->last_seen, ended);
  step->parts.front().job_states.push_back(
      {std::make_shared<SharedBody<event::JobState>>(
           SharedBody<event::JobState>{to_line(to_json(told))}),
       asked});
}

}  // namespace stepmortem
