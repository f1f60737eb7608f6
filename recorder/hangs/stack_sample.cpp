#include "recorder/hangs/stack_sample.h"

#include <sys/resource.h>

#include <list>

#include "common/base/checksum.h"
#include "common/base/child.h"
#include "common/events/recorder_socket.h"
#include "recorder/hangs/groups.h"
#include "recorder/hangs/sample_threads.h"
#include "recorder/hangs/user_stacks.h"
#include "recorder/processes/namespaces.h"
#include "recorder/unwind/unwinder.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostThreadsInALook = 2048;

// Reading a process's memory waits while one of its threads holds the memory map, as in a page
// fault on a dead server. So those with a thread in state D have a reader of their own.
struct Batch {
  std::vector<SeenThread> threads;
  Result<UserStacks> read = UserStacks();
};
using Batches = std::array<Batch, 2>;

Batches observe_processes(const LookRequest& request) {
  const std::size_t most_of_one = std::clamp<std::size_t>(
      kMostThreadsInALook / std::max<std::size_t>(request.processes.size(), 1), 1,
      request.occasion == Occasion::kRoutine ? 16 : 64);
  Batches batches;
  for (const auto& process : request.processes) {
    const auto threads = observe_threads(process, most_of_one);
    const bool is_held = any_of(threads, [](auto& thread) { return thread.kernel.has_value(); });
    auto& batch = batches[is_held ? 1 : 0].threads;
    if (batch.size() < kMostThreadsInALook)
      batch.insert(batch.end(), threads.begin(), threads.end());
  }
  return batches;
}

LookMemory recall(const LookRequest& request) {
  LookMemory memory;
  for (const auto& line : request.memories)
    memory = read_json(parse_object(line), std::move(memory));
  const auto reader = read_process_status(memory.stuck_pid);
  if (!reader || reader->start_ticks != memory.stuck_start_ticks || reader->state == 'Z')
    memory.stuck_pid = 0;
  return memory;
}

// The last whole line counts, also of a reader that ran out of time.
Result<UserStacks> finish_reader(Child& reader, LookMemory& memory) {
  const auto done = reader.wait();
  if (const auto stuck = is_stuck(reader.pid()) ? read_process_status(reader.pid()) : std::nullopt)
    std::tie(memory.stuck_pid, memory.stuck_start_ticks) = std::tie(stuck->pid, stuck->start_ticks);
  const auto lines = split(reader.output(), '\n');
  if (lines.size() < 2 && !done) return done.error();
  return decode_answer<UserStacks>(lines.size() < 2 ? "" : lines[lines.size() - 2]);
}

void read_batches(const LookRequest& request, const Trails& trails, Batches& batches,
                  LookMemory& memory, Deadline deadline) {
  std::map<std::string, UniqueFd> roots;
  std::vector<int> descriptors = descriptors_for_look(request);
  for (const auto& [name, caught] : request.mount_namespaces) {
    UniqueFd root = open_root_of_caught_namespace(caught->get());
    descriptors.push_back(root.get());
    if (root) roots[name] = std::move(root);
  }
  std::map<Batch*, Child> readers;
  for (Batch& batch : batches) {
    if (batch.threads.empty()) continue;
    // The stuck reader may wait for a file that the others have mapped too.
    if (memory.stuck_pid != 0 &&
        (&batch == &batches.back() || request.occasion == Occasion::kRoutine)) {
      batch.read = Error{"an earlier reader is still stuck in the kernel"};
      continue;
    }
    const auto read = [&](int output) {
      read_user_stacks({request, batch.threads, trails, roots, deadline}, output);
    };
    readers.emplace(&batch, ChildTask{"the reader", deadline.remaining(), read, descriptors});
  }
  for (auto& [batch, reader] : readers) batch->read = finish_reader(reader, memory);
}

// For a thread whose stack could not be read: the kernel still shows whether it has left its call.
Mark mark_from_kernel(const SeenThread& thread) {
  const auto call = thread.trapped || thread.is_stopped ? "" : read_system_call(thread.tid);
  return call.empty() ? Mark() : Mark{checksum(call), {thread.io}, false, thread.wake_ups};
}

std::vector<PlacedThread> extend_trails(const Batch& batch, Trails& trails, Look& look) {
  std::map<pid_t, const UnwoundThread*> unwound;
  if (batch.read) {
    for (const auto& thread : batch.read->threads) unwound[thread.trail.tid] = &thread;
  }
  std::vector<PlacedThread> placed;
  for (const auto& thread : batch.threads) {
    Trail& trail = trails[thread.tid];
    PlacedThread& one = placed.emplace_back(PlacedThread{&thread});
    if (const auto found = unwound.find(thread.tid); found != unwound.end()) {
      trail = found->second->trail;
      one.stack = found->second->stack;
    } else {
      Mark mark = mark_from_kernel(thread);
      if (mark.place != 0 || thread.is_stopped) trail.extend(std::move(mark), uptime());
      one.why_no_stack = batch.read ? "the thread got no CPU in time, or has ended"
                                    : "reading its memory and files: " + batch.read.error().message;
    }
    std::tie(trail.pid, trail.tid) = std::tie(thread.process->known.pid, thread.tid);
    if (thread.trapped) continue;
    const auto before = std::exchange(trail.wake_ups, thread.wake_ups);
    const Duration since = std::exchange(trail.counted_at, uptime());
    const Duration span = since == Duration() ? thread.process->step_age : uptime() - since;
    if (thread.wake_ups > before && is_too_often_for_a_trap(thread.wake_ups - before, span))
      look.too_busy_for_traps.insert(thread.tid);
    trail.kernel = thread.kernel;
    trail.is_active = thread.state == 'R' || thread.kernel;
  }
  return placed;
}

}  // namespace

Look look_at_stacks(const LookRequest& request) {
  const auto deadline = Deadline::after(kLookTimeout);
  // Ranks spin while they wait, and somebody waits for this look.
  if (request.occasion != Occasion::kRoutine) setpriority(PRIO_PROCESS, 0, -10);
  Look look{recall(request)};
  Trails trails;
  for (auto& trail : look.memory.trails) trails[trail.tid] = std::move(trail);

  Batches batches = observe_processes(request);
  read_batches(request, trails, batches, look.memory, deadline);
  std::vector<PlacedThread> threads;
  for (const Batch& batch : batches) {
    for (auto& thread : extend_trails(batch, trails, look)) threads.push_back(std::move(thread));
    if (!batch.read) continue;
    auto& stacks = look.stacks.stacks;
    stacks.insert(stacks.end(), batch.read->stacks.begin(), batch.read->stacks.end());
    look.stacks.notes.insert(batch.read->notes.begin(), batch.read->notes.end());
  }

  look.memory.trails = transformed(threads, [&](auto& one) { return trails.at(one.seen->tid); });
  // A dead process's threads that had no trap are known by their trails alone.
  if (request.occasion != Occasion::kEnd) {
    trails.clear();
    for (const auto& trail : look.memory.trails) trails[trail.tid] = trail;
  }
  if (request.occasion != Occasion::kRoutine) group_threads(request, threads, trails, look.stacks);
  return look;
}

Errand look_errand(std::string lane, const std::shared_ptr<const LookRequest>& request,
                   std::function<void(const Look&, int output)> tell, decltype(Errand::then) then) {
  return {std::move(lane), kLookTimeout + std::chrono::seconds(2),
          [request, tell = std::move(tell)](int output) { tell(look_at_stacks(*request), output); },
          std::move(then), [request] { return descriptors_for_look(*request); }};
}

std::vector<int> descriptors_for_look(const LookRequest& request) {
  std::set<int> descriptors;
  for (const auto& [name, caught] : request.mount_namespaces) descriptors.insert(caught->get());
  for (const auto& process : request.processes) {
    for (const int copy : descriptors_for_unwinding(process.known, nullptr))
      descriptors.insert(copy);
  }
  return {descriptors.begin(), descriptors.end()};
}

}  // namespace stepmortem
