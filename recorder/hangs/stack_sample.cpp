#include "recorder/hangs/stack_sample.h"

#include <sys/resource.h>

#include "common/base/checksum.h"
#include "recorder/hangs/groups.h"
#include "recorder/hangs/sample_threads.h"
#include "recorder/hangs/user_stacks.h"
#include "recorder/processes/namespaces.h"
#include "recorder/unwind/unwinder.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostThreadsInASample = 2048;

// Reading a process's memory waits while one of its threads holds the memory map, as in a page
// fault on a dead server. So those with a thread in state D have a reader of their own.
struct Batch {
  std::vector<SeenThread> threads;
  Result<UserStacks> read = UserStacks();
};
using Batches = std::array<Batch, 2>;

Batches observe_processes(const SampleRequest& request) {
  const std::size_t most_of_one = std::clamp<std::size_t>(
      kMostThreadsInASample / std::max<std::size_t>(request.processes.size(), 1), 1,
      request.kind == SampleKind::kRoutine ? 16 : 64);
  Batches batches;
  for (const auto& process : request.processes) {
    const auto threads = observe_threads(process, most_of_one);
    const bool is_held = any_of(threads, [](auto& thread) { return thread.kernel.has_value(); });
    auto& batch = batches[is_held ? 1 : 0].threads;
    if (batch.size() < kMostThreadsInASample)
      batch.insert(batch.end(), threads.begin(), threads.end());
  }
  return batches;
}

SampleHistory decode_histories(const SampleRequest& request) {
  SampleHistory saved;
  for (const auto& line : request.encoded_histories)
    saved = read_json(parse_object(line), std::move(saved));
  const auto reader = read_process_status(saved.stuck_pid);
  if (!reader || reader->start_ticks != saved.stuck_start_ticks || reader->state == 'Z')
    saved.stuck_pid = 0;
  return saved;
}

// The last answer counts, even if the reader then ran out of time.
Result<UserStacks> finish_reader(Child& reader, SampleHistory& saved) {
  const auto done = reader.wait();
  if (const auto stuck = is_stuck(reader.pid()) ? read_process_status(reader.pid()) : std::nullopt)
    std::tie(saved.stuck_pid, saved.stuck_start_ticks) = std::tie(stuck->pid, stuck->start_ticks);
  const auto last = last_answer_in(reader.output());
  return last.empty() && !done ? done.error() : decode_answer<UserStacks>(last);
}

void read_batches(const SampleRequest& request, const ThreadHistories& histories, Batches& batches,
                  SampleHistory& saved, Deadline deadline) {
  std::map<std::string, UniqueFd> roots;
  std::vector<int> descriptors = descriptors_for_sample(request);
  for (const auto& [name, caught] : request.mount_namespaces) {
    UniqueFd root = open_root_of_caught_namespace(caught->get());
    descriptors.push_back(root.get());
    if (root) roots[name] = std::move(root);
  }
  std::map<Batch*, Child> readers;
  for (Batch& batch : batches) {
    if (batch.threads.empty()) continue;
    // The stuck reader may wait for a file that the others have mapped too.
    if (saved.stuck_pid != 0 &&
        (&batch == &batches.back() || request.kind == SampleKind::kRoutine)) {
      batch.read = Error{"an earlier reader is still stuck in the kernel"};
      continue;
    }
    readers.emplace(&batch, stack_reader_task({request, batch.threads, histories, roots, deadline},
                                              descriptors));
  }
  for (auto& [batch, reader] : readers) batch->read = finish_reader(reader, saved);
}

// Where a thread's stack could not be read, the kernel still shows whether it has left its call.
Fingerprint fingerprint_from_kernel(const SeenThread& thread) {
  const auto call = thread.trapped || thread.is_stopped ? "" : read_system_call(thread.tid);
  return call.empty() ? Fingerprint()
                      : Fingerprint{checksum(call), {thread.io}, false, thread.wake_ups};
}

std::vector<PlacedThread> extend_histories(const Batch& batch, const Clocks& clocks,
                                           ThreadHistories& histories, StackSample& sample) {
  std::map<pid_t, const UnwoundThread*> unwound;
  if (batch.read) {
    for (const auto& thread : batch.read->threads) unwound[thread.history.tid] = &thread;
  }
  std::vector<PlacedThread> placed;
  for (const auto& thread : batch.threads) {
    ThreadHistory& history = histories[thread.tid];
    PlacedThread& one = placed.emplace_back(PlacedThread{&thread});
    if (const auto found = unwound.find(thread.tid); found != unwound.end()) {
      history = found->second->history;
      one.stack = found->second->stack;
    } else {
      Fingerprint fingerprint = fingerprint_from_kernel(thread);
      if (fingerprint.place != 0 || thread.is_stopped)
        history.extend(std::move(fingerprint), clocks.uptime());
      one.why_no_stack = batch.read ? "the thread got no CPU in time, or has ended"
                                    : "reading its memory and files: " + batch.read.error().message;
    }
    std::tie(history.pid, history.tid) = std::tie(thread.process->known.pid, thread.tid);
    if (thread.trapped) continue;
    const auto before = std::exchange(history.wake_ups, thread.wake_ups);
    const Duration since = std::exchange(history.counted_at, clocks.uptime());
    const Duration span = since == Duration() ? thread.process->step_age : clocks.uptime() - since;
    if (thread.wake_ups > before && is_too_often_for_a_trap(thread.wake_ups - before, span))
      sample.too_busy_for_traps.insert(thread.tid);
    history.kernel = thread.kernel;
    history.is_active = thread.state == 'R' || thread.kernel;
  }
  return placed;
}

}  // namespace

StackSample take_stack_sample(const SampleRequest& request) {
  const auto deadline = Deadline::after(kStackSampleTimeout);
  // Ranks spin while they wait, and somebody waits for this sample.
  if (request.kind != SampleKind::kRoutine) setpriority(PRIO_PROCESS, 0, -10);
  StackSample sample{decode_histories(request)};
  ThreadHistories histories;
  for (auto& history : sample.saved.histories) histories[history.tid] = std::move(history);

  Batches batches = observe_processes(request);
  read_batches(request, histories, batches, sample.saved, deadline);
  std::vector<PlacedThread> threads;
  for (const Batch& batch : batches) {
    for (auto& thread : extend_histories(batch, request.clocks, histories, sample))
      threads.push_back(std::move(thread));
    if (!batch.read) continue;
    auto& stacks = sample.stacks.stacks;
    stacks.insert(stacks.end(), batch.read->stacks.begin(), batch.read->stacks.end());
    sample.stacks.notes.insert(batch.read->notes.begin(), batch.read->notes.end());
  }

  sample.saved.histories =
      transformed(threads, [&](auto& one) { return histories.at(one.seen->tid); });
  // A dead process's threads that had no trap are known by their histories alone.
  if (request.kind != SampleKind::kFinal) {
    histories.clear();
    for (const auto& history : sample.saved.histories) histories[history.tid] = history;
  }
  if (request.kind != SampleKind::kRoutine)
    group_threads(request, threads, histories, sample.stacks);
  return sample;
}

std::vector<int> descriptors_for_sample(const SampleRequest& request) {
  std::set<int> descriptors;
  for (const auto& [name, caught] : request.mount_namespaces) descriptors.insert(caught->get());
  for (const auto& process : request.processes) {
    for (const int copy : descriptors_for_unwinding(process.known, nullptr))
      descriptors.insert(copy);
  }
  return {descriptors.begin(), descriptors.end()};
}

}  // namespace stepmortem
