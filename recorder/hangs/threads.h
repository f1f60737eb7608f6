// What /proc says of a job's threads without a look at their memory. For a child.
#pragma once

#include "common/events/stack_events.h"
#include "recorder/hangs/roles.h"

namespace stepmortem {

struct SeenThread {
  bool is_first() const { return tid == process->known.pid; }

  const LookedProcess* process = nullptr;
  pid_t tid = 0;
  char state = 'X';
  bool is_stopped = false;  // By a signal, or because its job is suspended.
  std::optional<event::KernelWait> kernel;
  std::uint32_t io = 0;                   // A checksum of what it has read and written.
  std::uint64_t wake_ups = 0;             // So far.
  const SignalSample* trapped = nullptr;  // Then it has left that place, and the above is empty.
};

std::uint64_t count_wake_ups(pid_t thread);
// A trap adds some tenths of a microsecond each time that its thread leaves a CPU or gets one.
bool is_too_often_for_a_trap(std::uint64_t wake_ups, Duration span);

// The first thread, and as many others as fit: those that wait in the kernel or run, before those
// that sleep.
std::vector<SeenThread> observe_threads(const LookedProcess& process, std::size_t most);

// The network file system on whose server a thread with this kernel stack waits, or empty.
std::string_view file_system_in(const std::vector<std::string>& kernel_stack);

}  // namespace stepmortem
