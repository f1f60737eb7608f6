#include "recorder/hangs/sample_threads.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "common/base/text.h"
#include "recorder/loop/priority.h"
#include "recorder/perf/perf_events.h"

namespace stepmortem {
namespace {

// Each page is a piece of its own, since the kernel gives no part of one that runs off the stack.
std::string copy_stack(pid_t thread, std::uint64_t stack_pointer) {
  constexpr std::uint64_t kSmallestPage = 4096;
  std::vector<iovec> pieces;
  for (std::uint64_t done = 0; done < kThreadStackBytes; done += pieces.back().iov_len) {
    const std::uint64_t address = stack_pointer + done;
    pieces.push_back({reinterpret_cast<void*>(address),
                      std::min(kSmallestPage - address % kSmallestPage, kThreadStackBytes - done)});
  }
  std::string stack(kThreadStackBytes, '\0');
  const iovec whole{stack.data(), stack.size()};
  const UnpreemptedRead unpreempted;
  const ssize_t size = process_vm_readv(thread, &whole, 1, pieces.data(), pieces.size(), 0);
  stack.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return stack;
}

std::optional<ThreadSample> sample_sleeping(pid_t thread) {
  const std::string call = read_system_call(thread);
  const auto fields = words(call);
  if (fields.size() < 3) return std::nullopt;
  ThreadSample sample{std::nullopt, "", true};
  auto& registers = sample.registers.emplace();
  const auto value = [&](std::size_t index) {
    return parse_integer<std::uint64_t>(fields[index], 16).value_or(0);
  };
  // vfork() keeps its return address in one of these. A thread in a page fault shows none.
  for (std::size_t index = 0; index < std::min(fields.size() - 3, std::size(sampled::kArguments));
       ++index)
    registers[sampled::kArguments[index]] = value(index + 1);
  registers[sampled::kStackPointer] = value(fields.size() - 2);
  registers[sampled::kProgramCounter] = value(fields.size() - 1);
  sample.stack = copy_stack(thread, registers[sampled::kStackPointer]);
  // It may have woken meanwhile, and left a stack that fits no moment.
  return read_system_call(thread) == call ? std::optional(std::move(sample)) : std::nullopt;
}

// The kernel switches the event off after one sample.
Result<PerfRing> ask_for_one_sample(pid_t thread) {
  auto event = open_clock_event(thread);
  auto ring = event ? map_thread_ring(std::move(*event)) : event.error();
  if (ring) ioctl(ring->fd(), PERF_EVENT_IOC_REFRESH, 1);
  return ring;
}

}  // namespace

std::string read_system_call(pid_t thread) {
  const auto line = read_attribute(format("/proc/{0}/task/{0}/syscall", thread)).value_or("");
  return line == "running" ? "" : line;
}

std::map<pid_t, ThreadSample> sample_threads(const std::vector<pid_t>& threads,
                                             const Tracepoints& tracepoints, Deadline deadline) {
  std::map<pid_t, ThreadSample> samples;
  std::map<pid_t, PerfRing> running;
  for (const pid_t thread : threads) {
    if (auto sample = sample_sleeping(thread)) {
      samples.emplace(thread, std::move(*sample));
    } else if (auto ring = ask_for_one_sample(thread)) {
      running.emplace(thread, std::move(*ring));
    }
  }
  // A running thread may go to sleep before its sample is due, and no event reports that.
  for (Duration pause{500}; !running.empty() && !deadline.passed(); pause *= 2) {
    sleep_for(deadline.within(pause).remaining());
    erase_if(running, [&](auto& entry) {
      std::optional<ThreadSample> sample = take_thread_sample(entry.second, tracepoints);
      if (!sample) sample = sample_sleeping(entry.first);
      if (sample) samples.emplace(entry.first, std::move(*sample));
      return sample || !path_exists(format("/proc/{}", entry.first));
    });
  }
  return samples;
}

}  // namespace stepmortem
