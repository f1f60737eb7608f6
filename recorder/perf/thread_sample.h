// What the kernel copies of one thread, from which its stack is unwound later.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/base/clock.h"
#include "recorder/perf/registers.h"

namespace stepmortem {

// A thread's registers and the top of its stack, at one moment.
struct ThreadSample {
  std::optional<std::array<std::uint64_t, sampled::kCount>> registers;
  std::string stack;  // A user's memory: it is unwound, and never stored.
  // /proc gives the stack pointer and the program counter. The other registers are then zero.
  bool is_from_proc = false;
};

// A thread as a signal found it.
struct SignalSample : ThreadSample {
  pid_t tid = 0;
  int signal = 0;
  int code = 0;
  Duration time{};
};

}  // namespace stepmortem
