#include "cli/findings/stacks.h"

#include "common/base/hostlist.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

using event::Motion;
using event::ThreadRole;
using namespace std::chrono_literals;

// A large job that makes progress is found at many places. Those have a lower limit, so that there
// is always room for a thread that is stuck.
constexpr std::size_t kMostPlaces = 2000;
constexpr std::size_t kMostPlacesInMotion = 1000;
// When Slurm kills a job, the signal reaches all steps and nodes within this time.
constexpr Duration kOneKill = 1min;
constexpr Duration kLongWaitForAServer = 5s;

// Only main threads count, because a main thread's motion already includes that of the other
// threads of its rank.
JobProgress judge_progress(const JobStacks& stacks, bool may_wait_for_others) {
  std::size_t all = stacks.unseen, still = 0, busy = 0, moving = 0;
  bool only_sleep = true;
  for (const auto& stack : stacks.own) {
    if (stack.role != ThreadRole::kMain) continue;
    all += stack.count;
    still += stack.with(Motion::kStill);
    busy += stack.with(Motion::kBusy);
    moving += stack.with(Motion::kMoving);
    only_sleep = only_sleep && stack.sleeps;
  }
  if ((busy + moving) * 2 > all) return JobProgress::kMoving;
  // The job is not called hung if its ranks only sleep, or may be waiting for work that goes on
  // elsewhere.
  return still == all && all > 0 && !only_sleep && !may_wait_for_others ? JobProgress::kHung
                                                                        : JobProgress::kUnknown;
}

bool shows_ranks(const event::StepStacks& seen) {
  return any_of(seen.groups, [](auto& group) { return !group.ranks.empty(); });
}

// Returns whether some node still ran tasks at that time, but sent no stacks.
bool lacks_a_node(const std::vector<Step>& steps, const std::set<std::string>& seen,
                  Duration time) {
  return any_of(steps, [&](const Step& step) {
    return step.restart == steps.back().restart &&
           any_of(step.node_steps, [&](const NodeStep& node_step) {
             // The ranks of mpirun's own node run in the batch step.
             return (is_sruns(step) || node_step.ranks) && seen.count(node_step.node) == 0 &&
                    (!node_step.end || node_step.end.time >= time);
           });
  });
}

void put_odd_ones_first(std::vector<JobStack>& stacks) {
  sort_by(stacks, [](const JobStack& one) {
    const bool is_in_mpi =
        any_of(one.thread.frames, [](auto& frame) { return !mpi_call_name(frame).empty(); });
    const bool is_stuck_in_kernel =
        one.kernel && one.with(Motion::kMoving) + one.with(Motion::kBusy) == 0;
    return std::tuple(!is_stuck_in_kernel, one.role, one.count, is_in_mpi,
                      one.with(Motion::kStill) == 0);
  });
}

}  // namespace

Motion JobStack::motion() const {
  for (const auto motion : {Motion::kStill, Motion::kBusy}) {
    if (with(motion) == count) return motion;
  }
  return with(Motion::kBusy) + with(Motion::kMoving) == count ? Motion::kMoving : Motion::kUnknown;
}

void StackMerger::add(const std::string& node, const event::StepStacks& seen,
                      const std::function<const ThreadStack*(const std::string&)>& find_stack) {
  static const ThreadStack lost{0, "", {}, false, "its event is lost"};
  unseen_.at(shows_ranks(seen)) += seen.unseen;
  for (const auto& group : seen.groups) {
    const ThreadStack* found = find_stack(group.stack);
    const ThreadStack& thread = found ? *found : lost;
    const auto place =
        format("{} {} {} {} {} {}", name_of(group.role), group.process, group.ranks.empty(),
               group.is_stopped, group.kernel ? "D" + group.kernel->file_system : "",
               place_key(thread.frames));
    const bool stands_out = group.kernel || group.motion == Motion::kStill;
    if (by_place_.size() >= (stands_out ? kMostPlaces : kMostPlacesInMotion) &&
        by_place_.count(place) == 0) {
      unseen_.at(!group.ranks.empty()) += group.role == ThreadRole::kMain ? group.count : 0;
      continue;
    }
    auto& [stack, ranks] = by_place_[place];
    if (stack.nodes.empty()) {
      stack = {thread, node, group.process, group.pid, group.role};
      stack.thread.tid = group.tid;
      stack.is_stopped = group.is_stopped;
      stack.kernel = group.kernel;
    }
    stack.count += group.count;
    stack.by_motion.at(static_cast<std::size_t>(group.motion)) += group.count;
    ranks.insert(ranks.end(), group.ranks.begin(), group.ranks.end());
    stack.nodes.insert(node);
    stack.steps.insert(group.step);
    stack.sleeps |= group.sleeps;
    if (group.motion == Motion::kStill) stack.still_for = std::min(stack.still_for, group.span);
    if (group.motion > Motion::kStill)
      stack.moved_within = std::max(stack.moved_within, group.span);
  }
}

JobStacks StackMerger::take(bool lacks_nodes) {
  JobStacks stacks;
  stacks.has_ranks = any_of(by_place_, [](const auto& entry) {
    return entry.second.stack.role == ThreadRole::kMain && !entry.second.ranks.empty();
  });
  stacks.unseen = unseen_.at(stacks.has_ranks);
  bool script_works = false;
  for (auto& [stack, ranks] : values_of(std::exchange(by_place_, {}))) {
    // If the job has ranks, the script's other processes matter only if they are stuck in the
    // kernel.
    if (stacks.has_ranks && ranks.empty()) {
      script_works |= stack.role == ThreadRole::kMain &&
                      stack.with(Motion::kBusy) + stack.with(Motion::kMoving) > 0;
      stack.role = stack.kernel ? ThreadRole::kOwn : ThreadRole::kOther;
    }
    std::sort(ranks.begin(), ranks.end());
    stack.ranks = compress_numbers({ranks.begin(), ranks.end()});
    (stack.role == ThreadRole::kOther ? stacks.others : stacks.own).push_back(std::move(stack));
  }
  if (stacks.own.empty()) stacks.own.swap(stacks.others);
  put_odd_ones_first(stacks.own);
  put_odd_ones_first(stacks.others);
  stacks.progress = judge_progress(stacks, lacks_nodes || script_works);
  return stacks;
}

JobStacks merge_stacks_at_end(const std::vector<Step>& steps, bool was_ended_by_slurm,
                              bool has_silent_nodes) {
  std::vector<const NodeStep*> node_steps;
  Duration latest{};
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) {
      if (step.restart != steps.back().restart || node_step.stack_samples.empty()) continue;
      node_steps.push_back(&node_step);
      latest = std::max(latest, node_step.stack_samples.back().time);
    }
  }
  StackMerger merger;
  Duration signalled = latest;
  std::set<std::string> nodes, nodes_with_ranks;
  bool only_by_launcher = true;
  for (const NodeStep* node_step : node_steps) {
    const auto& sample = node_step->stack_samples.back();
    if (sample.time < latest - kOneKill) continue;
    // The parsed sample is not cached, because those of all nodes of a large job would fill the
    // memory.
    const auto seen = sample.body->parse();
    if (seen.at) signalled = std::min(signalled, *seen.at + sample.correction);
    nodes.insert(node_step->node);
    if (shows_ranks(seen)) nodes_with_ranks.insert(node_step->node);
    only_by_launcher = only_by_launcher && seen.by_launcher;
    event::TaskStack parsed;
    merger.add(node_step->node, seen, [&](const std::string& id) -> const ThreadStack* {
      const auto found = node_step->stacks.find(id);
      if (found == node_step->stacks.end()) return nullptr;
      parsed = found->second.body->parse();
      return &parsed.stack;
    });
  }
  // A launcher kills the other ranks whenever one fails, so their stacks say nothing about the
  // cause.
  if (only_by_launcher && !was_ended_by_slurm) return {};
  // A node whose ranks had already exited may still have stacks of the script's other commands. It
  // does not count as having sent stacks.
  if (!nodes_with_ranks.empty()) nodes = std::move(nodes_with_ranks);
  JobStacks stacks = merger.take(has_silent_nodes || lacks_a_node(steps, nodes, latest - kOneKill));
  stacks.restart = steps.empty() ? 0 : steps.back().restart;
  stacks.time = signalled;
  return stacks;
}

std::vector<JobFinding> judge_kernel_waits(const JobStacks& stacks) {
  std::vector<JobFinding> findings;
  if (stacks.progress == JobProgress::kMoving) return findings;
  for (const auto& stack : stacks.own) {
    // A monitor in the script may hang on a mount that the job never uses.
    const bool is_needed =
        stacks.has_ranks ? !stack.ranks.empty() : stack.role == ThreadRole::kMain;
    if (!stack.kernel || stack.kernel->file_system.empty() || !is_needed ||
        stack.with(Motion::kStill) == 0 || stack.still_for < kLongWaitForAServer) {
      continue;
    }
    const std::string& file_system = stack.kernel->file_system;
    const auto nodes = compress_hostlist(stack.nodes);
    Finding finding(
        kind::kStorageHung,
        format("{} had waited in the kernel for {} for at least {}", describe_threads(stack),
               file_system, format_duration(stack.still_for)),
        format("Check the {} servers, and whether {} can reach them.", file_system, nodes));
    finding.count = stack.count;
    finding.fields = {
        {"file_system", file_system}, {"waits_in", stack.kernel->function}, {"ongoing", true}};
    put(finding.fields, "ranks", stack.ranks);
    JobFinding& placed = findings.emplace_back(std::move(finding), stack.nodes, stacks.restart,
                                               stacks.time - stack.still_for);
    placed.steps = stack.steps;
    placed.first_node = stack.sample_node;
  }
  return findings;
}

std::string describe_threads(const JobStack& stack, bool starts_sentence) {
  constexpr std::size_t kMostNamed = 4, kLongestList = 24;
  const auto nodes = compress_hostlist(stack.nodes);
  const bool is_one_rank = parse_integer<int>(stack.ranks).has_value();
  // Ranks are named only within one step, because each step has its own rank 0.
  const bool names_ranks =
      !stack.ranks.empty() && stack.ranks.size() <= kLongestList && stack.steps.size() == 1;
  const char* rank = starts_sentence && stack.role == ThreadRole::kMain ? "Rank" : "rank";
  const auto owner = names_ranks ? format("{}{} {}", rank, is_one_rank ? "" : "s", stack.ranks)
                     : stack.count == 1 ? format("{} (pid {})", stack.process, stack.pid)
                                        : stack.process;
  const auto where = nodes.size() <= kLongestList ? nodes : count_of(stack.nodes.size(), "node");
  if (stack.role != ThreadRole::kMain) {
    if (stack.thread.tid == stack.pid)
      return stack.count == 1
                 ? format("{} (pid {}) on {}", stack.process, stack.pid, where)
                 : format("{} processes of {} on {}", stack.count, stack.process, where);
    const char* one_thread = starts_sentence ? "A thread" : "a thread";
    return format("{} of {} on {}", stack.count == 1 ? one_thread : count_of(stack.count, "thread"),
                  owner, where);
  }
  if (stack.count == 1 || (names_ranks && stack.count <= kMostNamed))
    return format("{} on {}", owner, where);
  return stack.ranks.empty() ? format("{} processes of {}", stack.count, stack.process)
                             : count_of(stack.count, "rank");
}

}  // namespace stepmortem
