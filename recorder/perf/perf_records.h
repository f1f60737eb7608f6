// The records of a perf ring, as PerfEvents asks for them.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <variant>

#include "recorder/perf/thread_sample.h"
#include "recorder/perf/tracepoints.h"

namespace stepmortem::perf {

// A new thread has the pid of its parent.
struct Fork {
  pid_t pid, parent, tid;
};
struct Exit {
  pid_t pid, tid;
};
struct Name {
  pid_t pid, tid;
  std::string_view name;
  bool by_exec;
};
// A process has mapped executable memory.
struct Map {
  pid_t pid;
  std::uint64_t start, size, file_offset;
  dev_t device;
  std::uint64_t inode;
  std::string_view path;
};
// A signal was delivered. A sample of the task clock is also a Signal, with the number 0.
struct Signal {
  pid_t pid, tid;
  int number, code;
  bool is_fatal;  // If not, it goes to a handler.
  // The small record that only counts a crash has no registers, and nor has a 32-bit program.
  std::optional<std::array<std::uint64_t, sampled::kCount>> registers;
  std::string_view stack;  // It starts at the stack pointer.
};
inline SignalSample sample_of(const Signal& signal, Duration time) {
  return {
      {signal.registers, std::string(signal.stack)}, signal.tid, signal.number, signal.code, time};
}

// SIGKILL or SIGTERM was sent.
struct Kill {
  pid_t target;
  pid_t sender;
  int signal;
};
// An exec is reported only to wake the recorder.
struct Exec {};
struct Lost {};

using Record = std::variant<std::monostate, Fork, Exit, Name, Map, Signal, Kill, Exec, Lost>;

// `bytes` is one record with its header, into which the result points. One that is of another type,
// or malformed, gives monostate.
Record parse_record(std::string_view bytes, const Tracepoints& tracepoints);

}  // namespace stepmortem::perf
