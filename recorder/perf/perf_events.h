// The perf events that tell of processes, their crashes and their stacks. They never stop a
// process: the kernel copies its registers and the top of its stack, and goes on.
#pragma once

#include <functional>
#include <vector>

#include "recorder/loop/waiting.h"
#include "recorder/perf/perf_records.h"
#include "recorder/perf/perf_ring.h"

namespace stepmortem {

// Events of one thread, which are switched off when they are opened. Opening one takes a lock of
// the process, so it is for a child. One sample fills the thread's ring.
constexpr std::uint32_t kThreadStackBytes = (32 << 10) - 512;
// The thread takes SIGTERM or SIGKILL. That comes before any handler runs.
Result<UniqueFd> open_kill_event(pid_t thread, const Tracepoints& tracepoints);
// The thread has run for a moment.
Result<UniqueFd> open_clock_event(pid_t thread);
Result<PerfRing> map_thread_ring(UniqueFd event);
std::optional<SignalSample> take_thread_sample(PerfRing& ring, const Tracepoints& tracepoints);

class PerfEvents {
 public:
  enum Group {
    kAlways,          // Forks, exits, mappings and fatal signals.
    kHandledSignals,  // For a handler on a stack of its own, from which nothing can be unwound.
    kExecWakeUps,
    kGroupCount
  };

  // On each online CPU, and switched off.
  static Result<PerfEvents> open(const Tracepoints& tracepoints);
  void set_enabled(Group group, bool enabled);
  void set_all_enabled(bool enabled) {
    for (const Group group : {kAlways, kHandledSignals, kExecWakeUps}) set_enabled(group, enabled);
  }
  void add_waits(Waiting& waiting) const;

  // Passes on all records up to now, in the order of their times, which are on the wall clock.
  // Returns false if some records about processes may have been lost.
  bool drain(const std::function<void(const perf::Record&, Duration time)>& take);

 private:
  explicit PerfEvents(const Tracepoints& tracepoints) : tracepoints_(tracepoints) {}
  Result<void> open_on(int cpu);
  Result<void> add_ring(Result<UniqueFd> event, std::size_t size);
  Result<void> add_to_last_ring(Result<UniqueFd> event, Group group);

  Tracepoints tracepoints_;
  std::vector<PerfRing> rings_;  // For each CPU, that of processes and then that of stacks.
  std::vector<UniqueFd> others_;
  std::array<std::vector<int>, kGroupCount> members_;
  std::array<bool, kGroupCount> enabled_{};
  std::string spare_;
};

}  // namespace stepmortem
