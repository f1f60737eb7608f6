#include "recorder/hangs/groups.h"

#include "common/base/checksum.h"

namespace stepmortem {
namespace {

using event::Motion;
using event::ThreadRole;

// By role. A stack takes some 5 KB of the archive on every node.
constexpr std::array<std::size_t, 3> kMostGroupsAtEnd = {32, 16, 4};
constexpr std::array<std::size_t, 3> kMostGroupsAsked = {64, 32, 32};
constexpr std::size_t kLargestStack = std::size_t{128} << 10;

ThreadRole role_of(const SeenThread& thread, const Trail& trail) {
  const bool is_of_main = thread.process->role == ProcessRole::kMain;
  if (is_of_main && thread.is_first()) return ThreadRole::kMain;
  return trail.kernel || (is_of_main && trail.is_own) ? ThreadRole::kOwn : ThreadRole::kOther;
}

// A first thread may only be waiting for its process's other threads, or for a child, to finish
// their work. Returns what that work shows, by process.
std::map<pid_t, Motion> find_work_behind(const LookRequest& request, const Trails& trails) {
  std::map<pid_t, const LookedProcess*> processes;
  for (const auto& process : request.processes) processes[process.known.pid] = &process;
  std::map<pid_t, Motion> work;
  for (const auto& [tid, trail] : trails) {
    auto process = processes.find(trail.pid);
    if (process == processes.end() || process->second->role == ProcessRole::kLauncher) continue;
    const Motion motion = trail.motion(process->second->step_age);
    const bool gets_on = trail.is_own && (motion == Motion::kMoving || motion == Motion::kBusy);
    if (motion == Motion::kStill || !(trail.is_active || gets_on)) continue;
    if (tid != trail.pid)
      work[trail.pid] = std::max(work[trail.pid], trail.is_own ? motion : Motion::kUnknown);
    for (std::size_t hops = 0; hops < processes.size(); ++hops) {
      process = processes.find(process->second->known.parent);
      if (process == processes.end()) break;
      work.try_emplace(process->first, Motion::kUnknown);
    }
  }
  return work;
}

event::StackGroup group_of_one(const PlacedThread& thread, const Trail& trail,
                               const std::map<pid_t, Motion>& work) {
  const LookedProcess& process = *thread.seen->process;
  event::StackGroup group{thread.stack, process.step, process.known.name,
                          trail.pid,    trail.tid,    role_of(*thread.seen, trail)};
  // Without a stack, only a wait in the kernel vouches for the trail.
  if (!thread.stack.empty() || trail.kernel) group.motion = trail.motion(process.step_age);
  const auto behind = work.find(trail.pid);
  if (thread.seen->is_first() && group.motion == Motion::kStill && behind != work.end())
    group.motion = behind->second == Motion::kUnknown ? Motion::kUnknown : Motion::kBusy;
  // Whoever sleeps on purpose may be waiting for the right time.
  if (group.motion == Motion::kStill && trail.mark.sleeps) group.sleeps = true;
  if (group.motion != Motion::kUnknown) group.span = trail.span();
  if (behind != work.end() && group.motion == Motion::kBusy)
    group.span = trail.looked_at - trail.looked_before;
  group.is_stopped = thread.seen->is_stopped;
  group.kernel = trail.kernel;
  return group;
}

void keep_what_fits(Occasion occasion, event::NodeStacks& node) {
  auto& groups = node.seen.groups;
  sort_by(groups, [](const event::StackGroup& group) {
    return std::tuple(!group.kernel, group.motion != Motion::kStill,
                      -static_cast<long>(group.count));
  });
  auto room = occasion == Occasion::kEnd ? kMostGroupsAtEnd : kMostGroupsAsked;
  std::set<std::string> needed;
  erase_if(groups, [&](const event::StackGroup& group) {
    std::size_t& left = room.at(static_cast<std::size_t>(group.role));
    if (left == 0) return true;
    --left;
    needed.insert(group.stack);
    return false;
  });
  erase_if(node.stacks, [&](const event::TaskStack& stack) { return needed.erase(stack.id) == 0; });
  // They come from a process of the user's.
  for (auto& stack : node.stacks) {
    if (to_line(to_json(stack)).size() > kLargestStack)
      stack.stack = {0, "", {}, false, "its names are too long"};
  }
}

// Beside ranks, a script's other commands do not count.
std::size_t count_unseen(const LookRequest& request, const std::vector<event::StackGroup>& groups) {
  const bool has_ranks = any_of(request.processes, [](const LookedProcess& process) {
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

void group_threads(const LookRequest& request, const std::vector<PlacedThread>& threads,
                   const Trails& trails, event::NodeStacks& node) {
  const auto work = find_work_behind(request, trails);
  std::map<std::string, event::StackGroup> groups;
  for (const auto& thread : threads) {
    event::StackGroup one = group_of_one(thread, trails.at(thread.seen->tid), work);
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
    const LookedProcess& process = *thread.seen->process;
    if (process.rank && process.role != ProcessRole::kLauncher) group.ranks.insert(*process.rank);
  }
  node.seen.groups = values_of(std::move(groups));
  keep_what_fits(request.occasion, node);

  node.seen.at = request.at;
  node.seen.by_launcher = request.by_launcher;
  node.seen.unseen = count_unseen(request, node.seen.groups);
}

}  // namespace stepmortem
