// Reads what /proc says of a job's threads, and none of their memory. Use it in a child.
#pragma once

#include "common/events/stack_events.h"
#include "recorder/hangs/roles.h"

namespace stepmortem {

struct SeenThread {
  bool is_first() const { return tid == process->known.pid; }

  const SampledProcess* process = nullptr;
  pid_t tid = 0;
  char state = 'X';
  bool is_stopped = false;  // A signal stopped it, or its job is suspended.
  std::optional<event::KernelWait> kernel;
  std::uint32_t io = 0;                   // A checksum of what it has read and written.
  std::uint64_t wake_ups = 0;             // They are counted from its start.
  const SignalSample* trapped = nullptr;  // If set, it was killed and the above is empty.
};

std::uint64_t count_wake_ups(pid_t thread);
// A trap adds some tenths of a microsecond each time that its thread leaves a CPU or gets one.
bool is_too_often_for_a_trap(std::uint64_t wake_ups, Duration span);

// Returns the first thread, and as many others as fit. Those that wait in the kernel or run come
// before those that sleep.
std::vector<SeenThread> observe_threads(const SampledProcess& process, std::size_t most);

// The network file system on whose server a thread with this kernel stack waits, or empty.
std::string_view file_system_in(const std::vector<std::string>& kernel_stack);

}  // namespace stepmortem
