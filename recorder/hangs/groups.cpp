#include "recorder/hangs/groups.h"

#include "common/base/checksum.h"

namespace stepmortem {
namespace {

using event::Motion;
using event::ThreadRole;

// These limits are by ThreadRole. A stack takes some 5 KB of the archive on every node.
constexpr std::array<std::size_t, 3> kMostGroupsAtEnd = {32, 16, 4};
constexpr std::array<std::size_t, 3> kMostGroupsAsked = {64, 32, 32};
constexpr std::size_t kLargestStack = std::size_t{128} << 10;

ThreadRole role_of(const SeenThread& thread, const ThreadHistory& history) {
  const bool is_of_main = thread.process->role == ProcessRole::kMain;
  if (is_of_main && thread.is_first()) return ThreadRole::kMain;
  return history.kernel || (is_of_main && history.is_own) ? ThreadRole::kOwn : ThreadRole::kOther;
}

// A first thread may only be waiting for its process's other threads, or for a child, to finish
// their work. Returns what that work shows, by process.
std::map<pid_t, Motion> find_work_behind(const SampleRequest& request,
                                         const ThreadHistories& histories) {
  std::map<pid_t, const SampledProcess*> processes;
  for (const auto& process : request.processes) processes[process.known.pid] = &process;
  std::map<pid_t, Motion> work;
  for (const auto& [tid, history] : histories) {
    auto process = processes.find(history.pid);
    if (process == processes.end() || process->second->role == ProcessRole::kLauncher) continue;
    const Motion motion = history.motion(process->second->step_age);
    const bool makes_progress =
        history.is_own && (motion == Motion::kMoving || motion == Motion::kBusy);
    if (motion == Motion::kStill || !(history.is_active || makes_progress)) continue;
    if (tid != history.pid)
      work[history.pid] = std::max(work[history.pid], history.is_own ? motion : Motion::kUnknown);
    for (std::size_t hops = 0; hops < processes.size(); ++hops) {
      process = processes.find(process->second->known.parent);
      if (process == processes.end()) break;
      work.try_emplace(process->first, Motion::kUnknown);
    }
  }
  return work;
}

event::StackGroup group_of_one(const PlacedThread& thread, const ThreadHistory& history,
                               const std::map<pid_t, Motion>& work) {
  const SampledProcess& process = *thread.seen->process;
  event::StackGroup group{thread.stack, process.step, process.known.name,
                          history.pid,  history.tid,  role_of(*thread.seen, history)};
  // Without a stack, the history can be trusted only for a thread that waits in the kernel.
  if (!thread.stack.empty() || history.kernel) group.motion = history.motion(process.step_age);
  const auto behind = work.find(history.pid);
  if (thread.seen->is_first() && group.motion == Motion::kStill && behind != work.end())
    group.motion = behind->second == Motion::kUnknown ? Motion::kUnknown : Motion::kBusy;
  // A thread that sleeps on purpose may only be waiting for a set time.
  if (group.motion == Motion::kStill && history.fingerprint.sleeps) group.sleeps = true;
  if (group.motion != Motion::kUnknown) group.span = history.span();
  if (behind != work.end() && group.motion == Motion::kBusy)
    group.span = history.sampled_at - history.sampled_before;
  group.is_stopped = thread.seen->is_stopped;
  group.kernel = history.kernel;
  return group;
}

void keep_what_fits(SampleKind kind, event::NodeStacks& node) {
  auto& groups = node.seen.groups;
  sort_by(groups, [](const event::StackGroup& group) {
    return std::tuple(!group.kernel, group.motion != Motion::kStill,
                      -static_cast<long>(group.count));
  });
  auto room = kind == SampleKind::kFinal ? kMostGroupsAtEnd : kMostGroupsAsked;
  std::set<std::string> needed;
  erase_if(groups, [&](const event::StackGroup& group) {
    std::size_t& left = room.at(static_cast<std::size_t>(group.role));
    if (left == 0) return true;
    --left;
    needed.insert(group.stack);
    return false;
  });
  erase_if(node.stacks, [&](const event::TaskStack& stack) { return needed.erase(stack.id) == 0; });
  // The stacks come from a child that has parsed the user's files, so their size is checked.
  for (auto& stack : node.stacks) {
    if (to_line(to_json(stack)).size() > kLargestStack)
      stack.stack = {0, "", {}, false, "its names are too long"};
  }
}

// Where there are ranks, a script's other commands do not count.
std::size_t count_unseen(const SampleRequest& request,
                         const std::vector<event::StackGroup>& groups) {
  const bool has_ranks = any_of(request.processes, [](const SampledProcess& process) {
    return process.role == ProcessRole::kMain && process.rank;
  });
  std::size_t unseen = 0;
  // What a rank's script runs has that rank too, and comes and goes.
  std::set<int> present, gone;
  for (const auto& process : request.processes) {
    if (process.role != ProcessRole::kMain || process.rank.has_value() != has_ranks) continue;
    const bool is_gone = process.rank && process.has_exited && process.trapped.empty();
    if (process.rank) (is_gone ? gone : present).insert(*process.rank);
    unseen += is_gone ? 0 : 1;
  }
  for (const int rank : gone) unseen += 1 - present.count(rank);
  for (const auto& group : groups) {
    if (group.role == ThreadRole::kMain && group.ranks.empty() != has_ranks)
      unseen -= std::min(unseen, group.count);
  }
  return unseen;
}

}  // namespace

void group_threads(const SampleRequest& request, const std::vector<PlacedThread>& threads,
                   const ThreadHistories& histories, event::NodeStacks& node) {
  const auto work = find_work_behind(request, histories);
  std::map<std::string, event::StackGroup> groups;
  for (const auto& thread : threads) {
    event::StackGroup one = group_of_one(thread, histories.at(thread.seen->tid), work);
    one.stack = one.stack.empty() ? format("{:08x}", checksum(thread.why_no_stack))
                                  : one.stack.substr(0, 8);
    if (thread.stack.empty())
      node.stacks.push_back({one.stack, {0, "", {}, false, thread.why_no_stack}});
    const auto key =
        format("{} {} {} {} {} {} {} {}", thread.seen->process->rank.has_value(), one.step,
               one.process, name_of(one.role), one.stack, name_of(one.motion), one.is_stopped,
               one.kernel ? "D " + one.kernel->function : "");
    event::StackGroup& group = groups.try_emplace(key, one).first->second;
    ++group.count;
    group.span = one.motion == Motion::kStill ? std::min(group.span, one.span)
                                              : std::max(group.span, one.span);
    const SampledProcess& process = *thread.seen->process;
    if (process.rank && process.role != ProcessRole::kLauncher) group.ranks.insert(*process.rank);
  }
  node.seen.groups = values_of(std::move(groups));
  keep_what_fits(request.kind, node);

  node.seen.at = request.at;
  node.seen.by_launcher = request.by_launcher;
  node.seen.unseen = count_unseen(request, node.seen.groups);
}

}  // namespace stepmortem
