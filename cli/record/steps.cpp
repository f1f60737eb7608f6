#include "cli/record/steps.h"

#include <set>

#include "cli/record/old_records.h"
#include "common/base/hostlist.h"
#include "common/events/event.h"

namespace stepmortem {
namespace {

StepState state_of(const NodeStep& node_step) {
  // If the step ended after the crash, another plugin's signal handler kept slurmstepd alive.
  const Duration crashed_at =
      node_step.crash ? node_step.crash.uptime : node_step.crash_threads.uptime;
  if ((node_step.crash || node_step.crash_threads) &&
      !(node_step.end && node_step.end.uptime > crashed_at))
    return StepState::kCrashed;
  if (node_step.vanished && !node_step.end) return StepState::kVanished;
  if (!node_step.task_crashes.empty() || !node_step.stuck.empty() || launched_no_task(node_step))
    return StepState::kFailed;
  for (const auto& [rank, task] : node_step.tasks) {
    if (task.wait_status.value_or(0) != 0) return StepState::kFailed;
  }
  if (node_step.events_lost || node_step.is_damaged || node_step.end->exit_hook_skipped)
    return StepState::kUnknown;
  if (!node_step.end) return node_step.start ? StepState::kRunning : StepState::kUnknown;
  return StepState::kCompleted;
}

// Slurm gives no restart count to the extern step, or to a batch step that dies early. Such steps
// come first in a run. So when the same step turns up on a node again, a new run has begun, and it
// takes its count from its later steps.
void infer_restart_counts(std::vector<NodeStep>& node_steps) {
  for (auto first = node_steps.begin(); first != node_steps.end();) {
    std::set<std::pair<std::string, std::string>> seen;
    std::optional<int> reported;
    auto last = first;
    for (; last != node_steps.end() && seen.emplace(last->node, last->step).second; ++last) {
      if (reported && last->restart && last->restart != reported) break;
      if (last->restart) reported = last->restart;
    }
    // If the next run is on other nodes, no step turns up twice. Its extern steps are then known by
    // having started after this run's last event.
    Duration run_seen{};
    auto boundary = first;
    for (auto node_step = first; node_step != last; ++node_step) {
      if (node_step->restart) run_seen = std::max(run_seen, node_step->last_seen);
      if (node_step->restart || node_step->started <= run_seen || last == node_steps.end())
        boundary = node_step + 1;
    }
    if (!reported) boundary = last;
    const int count =
        reported.value_or(first == node_steps.begin() ? 0 : *std::prev(first)->restart + 1);
    for (; first != boundary; ++first) first->restart = count;
  }
}

}  // namespace

std::vector<Step> assemble_steps(std::vector<NodeStep> node_steps) {
  for (auto& node_step : node_steps) {
    upgrade_old_record(node_step);
    node_step.state = state_of(node_step);
    node_step.last_seen = std::max(node_step.last_seen, node_step.started);
  }
  infer_restart_counts(node_steps);
  std::vector<Step> steps;
  std::map<std::pair<int, std::string>, std::size_t> index;
  std::vector<std::vector<NodeStep*>> members;
  for (auto& node_step : node_steps) {
    const auto [entry, is_new] =
        index.emplace(std::pair(*node_step.restart, node_step.step), steps.size());
    if (is_new)
      steps.push_back({node_step.step, *node_step.restart, node_step.state, node_step.started});
    Step& step = steps[entry->second];
    step.state = std::max(step.state, node_step.state);
    step.last_seen = std::max(step.last_seen, node_step.last_seen);
    members.resize(steps.size());
    members[entry->second].push_back(&node_step);
  }
  for (std::size_t step = 0; step < steps.size(); ++step) {
    sort_by(members[step], [](const NodeStep* one) { return std::string_view(one->node); });
    steps[step].node_steps =
        transformed(members[step], [](NodeStep* one) { return std::move(*one); });
  }
  sort_by(steps, [](const Step& one) { return one.restart; });
  return steps;
}

bool launched_no_task(const NodeStep& node_step) {
  return node_step.tasks.empty() && (node_step.end->no_task || node_step.ended_without_launch);
}

bool has_known_end(const Step& step) {
  return !all_of(step.node_steps, [](const NodeStep& node_step) {
    return node_step.vanished->rebooted && !node_step.end;
  });
}

Duration time_to_follow(const Step& step, Duration skew) {
  return std::max(step.last_seen - skew, step.started + (step.last_seen - step.started) / 2);
}

bool is_sruns(const Step& step) {
  return parse_integer<std::uint32_t>(step.name).has_value();
}

bool runs_a_launcher(const Step& step) {
  const std::string& program = step.node_steps.front().start->program;
  return is_mpi_daemon(program) ||
         has(std::array{"torchrun", "mpirun", "mpiexec", "deepspeed", "accelerate"}, program);
}

std::string describe_ranks(const std::set<long>& ranks) {
  return format("rank{} {}", ranks.size() == 1 ? "" : "s", compress_numbers(ranks));
}

std::string describe_ranks_on(const std::set<long>& ranks, const std::set<std::string>& nodes) {
  if (nodes.empty()) return ranks.empty() ? "" : describe_ranks(ranks);
  return format("{}on {}", ranks.empty() ? "" : describe_ranks(ranks) + " ",
                compress_hostlist(nodes));
}

std::vector<std::string> in_step_order(std::vector<std::string> names) {
  sort_by(names, [](std::string_view name) {
    return std::pair(parse_integer<std::uint32_t>(name), name);
  });
  return names;
}

std::string describe_steps(const std::set<std::string>& names) {
  std::vector<std::string> pieces;
  std::set<long> numbers;
  for (const auto& name : names) {
    const auto number = parse_integer<std::uint32_t>(name);
    if (number) numbers.insert(*number);
    if (!number) pieces.push_back(name);
  }
  if (!numbers.empty()) pieces.push_back(compress_numbers(numbers));
  return join(pieces, ",");
}

std::string nodes_of(const Step& step) {
  std::set<std::string> nodes;
  for (const auto& node_step : step.node_steps) nodes.insert(node_step.node);
  return compress_hostlist(nodes);
}

}  // namespace stepmortem
