// The perf events that report processes, their crashes and their stacks. They never stop a
// process: the kernel copies its registers and the top of its stack, and goes on.
#pragma once

#include <functional>
#include <vector>

#include "recorder/loop/waiting.h"
#include "recorder/perf/perf_records.h"
#include "recorder/perf/perf_ring.h"

namespace stepmortem {

// The next events are of one thread, and start switched off. Opening one takes a lock of the
// process, so do that in a child. One sample fills the thread's ring.
constexpr std::uint32_t kThreadStackBytes = (32 << 10) - 512;
// This one fires when the thread takes SIGTERM or SIGKILL, before any handler runs.
Result<UniqueFd> open_kill_event(pid_t thread, const Tracepoints& tracepoints);
// This one fires when the thread has run for a moment.
Result<UniqueFd> open_clock_event(pid_t thread);
Result<PerfRing> map_thread_ring(UniqueFd event);
std::optional<SignalSample> take_thread_sample(PerfRing& ring, const Tracepoints& tracepoints);

class PerfEvents {
 public:
  enum Group {
    kAlways,          // These report forks, exits, mappings and fatal signals.
    kHandledSignals,  // Nothing can be unwound from a handler's own stack, so these come first.
    kExecWakeUps,
    kGroupCount
  };

  // Opens the events on each online CPU, switched off.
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
  std::vector<PerfRing> rings_;  // Each CPU has a ring for processes and then one for stacks.
  std::vector<UniqueFd> others_;
  std::array<std::vector<int>, kGroupCount> members_;
  std::array<bool, kGroupCount> enabled_{};
  std::string spare_;
};

}  // namespace stepmortem
