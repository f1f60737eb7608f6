#include "cli/record/steps.h"

#include <set>

#include "common/base/hostlist.h"
#include "common/events/event.h"

namespace stepmortem {
namespace {

// An event without "timeout_s" was written about 12 s after SIGKILL, whatever Slurm's timeout. If
// the step then ended within Slurm's default of 60 s, its processes were only slow to die.
void drop_slow_deaths(NodeStep& part) {
  if (!part.end || part.end->exit_hook_skipped) return;
  erase_if(part.stuck, [&](const auto& stuck) {
    return !stuck->timeout_seconds && part.end.time > stuck.time &&
           part.end.time - stuck.time < std::chrono::seconds(60 - 12);
  });
}

StepState state_of(const NodeStep& part) {
  // A step that ended after its crash was saved by another plugin's handler.
  const Duration crashed_at = part.crash ? part.crash.uptime : part.crash_threads.uptime;
  if ((part.crash || part.crash_threads) && !(part.end && part.end.uptime > crashed_at))
    return StepState::kCrashed;
  if (part.vanished && !part.end) return StepState::kVanished;
  if (!part.task_crashes.empty() || !part.stuck.empty() || launched_no_task(part))
    return StepState::kFailed;
  for (const auto& [rank, task] : part.tasks) {
    if (task.wait_status.value_or(0) != 0) return StepState::kFailed;
  }
  if (part.events_lost || part.is_damaged || part.end->exit_hook_skipped)
    return StepState::kUnknown;
  if (!part.end) return part.start ? StepState::kRunning : StepState::kUnknown;
  return StepState::kCompleted;
}

// Slurm does not tell the extern step, or a batch step that dies early, which run it is. Those
// start a run, so one that meets its twin on a node opens the next; and a run's later steps say.
void infer_restart_counts(std::vector<NodeStep>& parts) {
  for (auto first = parts.begin(); first != parts.end();) {
    std::set<std::pair<std::string, std::string>> seen;
    std::optional<int> told;
    auto last = first;
    for (; last != parts.end() && seen.emplace(last->node, last->step).second; ++last) {
      if (told && last->restart && last->restart != told) break;
      if (last->restart) told = last->restart;
    }
    // On other nodes the next run shows no twin. Its extern steps came after this run's last sign.
    Duration run_seen{};
    auto boundary = first;
    for (auto part = first; part != last; ++part) {
      if (part->restart) run_seen = std::max(run_seen, part->last_seen);
      if (part->restart || part->started <= run_seen || last == parts.end()) boundary = part + 1;
    }
    if (!told) boundary = last;
    const int count = told.value_or(first == parts.begin() ? 0 : *std::prev(first)->restart + 1);
    for (; first != boundary; ++first) first->restart = count;
  }
}

}  // namespace

std::vector<Step> assemble_steps(std::vector<NodeStep> parts) {
  for (auto& part : parts) {
    drop_slow_deaths(part);
    part.state = state_of(part);
    part.last_seen = std::max(part.last_seen, part.started);
  }
  infer_restart_counts(parts);
  std::vector<Step> steps;
  std::map<std::pair<int, std::string>, std::size_t> index;
  std::vector<std::vector<NodeStep*>> members;
  for (auto& part : parts) {
    const auto [entry, is_new] = index.emplace(std::pair(*part.restart, part.step), steps.size());
    if (is_new) steps.push_back({part.step, *part.restart, part.state, part.started});
    Step& step = steps[entry->second];
    step.state = std::max(step.state, part.state);
    step.last_seen = std::max(step.last_seen, part.last_seen);
    members.resize(steps.size());
    members[entry->second].push_back(&part);
  }
  for (std::size_t step = 0; step < steps.size(); ++step) {
    sort_by(members[step], [](const NodeStep* one) { return std::string_view(one->node); });
    steps[step].parts = transformed(members[step], [](NodeStep* one) { return std::move(*one); });
  }
  sort_by(steps, [](const Step& one) { return one.restart; });
  return steps;
}

bool launched_no_task(const NodeStep& part) {
  // Older plugins do not say so, but their steps end without a launch too.
  const bool is_silent = part.start && part.end && !part.launch && part.step != "extern" &&
                         !part.is_damaged && !part.events_lost && !part.end->exit_hook_skipped;
  return part.tasks.empty() && (part.end->no_task || is_silent);
}

bool has_known_end(const Step& step) {
  return !all_of(step.parts,
                 [](const NodeStep& part) { return part.vanished->rebooted && !part.end; });
}

bool is_sruns(const Step& step) {
  return parse_integer<std::uint32_t>(step.name).has_value();
}

bool runs_a_launcher(const Step& step) {
  const std::string& program = step.parts.front().start->program;
  return is_mpi_daemon(program) ||
         has(std::array{"torchrun", "mpirun", "mpiexec", "deepspeed", "accelerate"}, program);
}

std::string describe_ranks(const std::set<long>& ranks) {
  return format("rank{} {}", ranks.size() == 1 ? "" : "s", compress_numbers(ranks));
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
  for (const auto& part : step.parts) nodes.insert(part.node);
  return compress_hostlist(nodes);
}

}  // namespace stepmortem
