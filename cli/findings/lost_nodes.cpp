#include "cli/findings/lost_nodes.h"

#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;
using Nodes = std::set<std::string>;

// Times are compared with this margin, because the Prolog runs before the first step, and the
// controller's clock may differ from the node's.
constexpr Duration kAboutThen = 2min;
// Slurm marks a dead node down only after SlurmdTimeout, and this is well over its default.
constexpr Duration kAfterEnd = 15min;

struct RunSpan {
  Duration from = Duration::max();
  Duration to{};
};

RunSpan span_of(const Run& run) {
  RunSpan span;
  for (const Step* step : run.steps)
    span = {std::min(span.from, step->started), std::max(span.to, step->last_seen)};
  if (!run.answer) return span;
  const Duration start = std::chrono::seconds(run.answer->start_seconds.value_or(0));
  const Duration end = std::chrono::seconds(run.answer->end_seconds.value_or(0));
  if (run.steps.empty()) span.from = std::min(start, end);
  return {span.from, std::max(span.to, end)};
}

// Returns those of `nodes` that Slurm took out of service since about the run's start, and that
// pass the test. The test's second argument is how long after the run's end that happened.
template <typename Test>
Nodes find_nodes_out(const Run& run, const Nodes& nodes, const Test& test) {
  Nodes found;
  if (!run.answer) return found;
  const RunSpan span = span_of(run);
  for (const auto& out : run.answer->nodes_out) {
    const Duration since =
        std::chrono::seconds(std::clamp<std::int64_t>(out.since_seconds, 0, std::int64_t{1} << 40));
    if (since >= span.from - kAboutThen && nodes.count(out.node) > 0 && test(out, since - span.to))
      found.insert(out.node);
  }
  return found;
}

// When an admin sets a node down, its jobs end at once. So a reason that an admin gave later does
// not explain the job's end.
bool is_down(const event::NodeOutOfService& out, Duration after_end) {
  const bool has_died = starts_with(out.reason, "Not responding") ||
                        starts_with(out.reason, "Node unexpectedly rebooted");
  return starts_with(out.state, "down") && after_end <= (has_died ? kAfterEnd : kAboutThen);
}

// A job whose Prolog fails is ended at once.
bool failed_its_prolog(const event::NodeOutOfService& out, Duration after_end) {
  return starts_with(out.reason, "Prolog ") && std::chrono::abs(after_end) <= kAboutThen;
}

// Returns the nodes that srun names in "Node failure on n2". The set is empty if the output has
// only slurmstepd's notice, and there is no set if it has neither message.
std::optional<Nodes> read_output(const Run& run, const Nodes& nodes) {
  std::optional<Nodes> named;
  for (const Step* step : run.steps) {
    for (const auto& log : step->node_steps.front().logs) {
      for (const auto& finding : log->findings) {
        if (finding.kind != kind::kNodeFailure) continue;
        if (!named) named.emplace();
        for (const auto& node : expand_hostlist(read_facts(finding.fields).failed_node)) {
          if (nodes.count(node) > 0) named->insert(node);
        }
      }
    }
  }
  return named;
}

JobFinding placed(Finding finding, Nodes nodes, const Run& run) {
  JobFinding result(std::move(finding), std::move(nodes), run.restart, span_of(run).to);
  result.is_timed = false;
  if (!result.nodes.empty()) result.first_node = *result.nodes.begin();
  return result;
}

JobFinding describe_lost(const Nodes& lost, const Run& run) {
  const auto names = compress_hostlist(lost);
  Finding finding(
      kind::kNodeFailure,
      lost.empty() ? "Slurm lost one of the job's nodes" : "Slurm lost " + names,
      lost.empty()
          ? "slurmctld's log names the node. The one in slurmstepd's notice only printed it."
          : format("Find out whether {} is alive, and read its console and slurmd logs.", names));
  const auto* out = run.answer ? first_of(run.answer->nodes_out,
                                          [&](auto& one) { return lost.count(one.node) > 0; })
                               : nullptr;
  if (out) finding.detail += format(" ({})", out->reason);
  if (run.state == SlurmState::kRequeued) finding.detail += ", and requeued the job";
  if (run.state == SlurmState::kNodeFail) finding.detail += ", and ended the job";
  return placed(std::move(finding), lost, run);
}

std::optional<JobFinding> judge_prolog(const Run& run, const Nodes& nodes) {
  const auto failed = find_nodes_out(run, nodes, failed_its_prolog);
  const auto ran_there = [&](const Step* step) {
    return step->name != kExternStep && any_of(step->node_steps, [&](auto& node_step) {
             return failed.count(node_step.node) > 0;
           });
  };
  // If one of this job's steps ran on the node, the Prolog that failed was another job's.
  if (failed.empty() || any_of(run.steps, ran_there) ||
      !has(std::array{SlurmState::kCancelled, SlurmState::kRequeued, SlurmState::kCompleting},
           run.state))
    return std::nullopt;
  const auto names = compress_hostlist(failed);
  Finding finding(
      kind::kLaunchFailed, format("the Prolog failed on {}", names),
      format("Slurm has drained {}. Run its Prolog by hand, or read slurmd's log there.", names));
  finding.blame = Blame::kNode;
  return placed(std::move(finding), failed, run);
}

}  // namespace

std::optional<JobFinding> judge_lost_nodes(const Run& run, const Nodes& nodes,
                                           const Nodes& without_end) {
  if (run.state == SlurmState::kCompleted) return std::nullopt;
  if (auto prolog = judge_prolog(run, nodes)) return prolog;
  const bool slurm_says_so = run.answer && (run.answer->state() == SlurmState::kNodeFail ||
                                            run.answer->reason() == SlurmReason::kNodeDown);
  Nodes down = find_nodes_out(run, nodes, is_down);
  // A job can fail on a dead node minutes before Slurm notices. So a node that is down counts even
  // if the job's state does not blame it, provided that its record has no end.
  if (!slurm_says_so && run.state != SlurmState::kRequeued)
    erase_if(down, [&](const std::string& node) { return without_end.count(node) == 0; });
  if (!down.empty()) return describe_lost(down, run);

  const auto named = read_output(run, nodes);
  const bool may_be_so = run.state == SlurmState::kNodeFail ||
                         (named && (run.state == SlurmState::kRequeued ||
                                    run.state == SlurmState::kCompleting || !run.answer));
  if (!may_be_so) return std::nullopt;
  const bool is_named = named && !named->empty() && nodes.size() > 1;
  JobFinding lost = describe_lost(is_named                  ? *named
                                  : nodes.size() == 1       ? nodes
                                  : without_end.size() == 1 ? without_end
                                                            : Nodes(),
                                  run);
  if (is_named || !slurm_says_so) lost.log = event::LogSource::kStderr;
  return lost;
}

}  // namespace stepmortem
