// Takes the final stack sample of each step that was killed, and writes it into the step's record.
#pragma once

#include <list>

#include "recorder/hangs/signal_traps.h"
#include "recorder/hangs/stack_sample.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// It keeps the traps, since on a busy node a process may get its signal after its step has ended.
struct FinalSample {
  StepPointer step;
  std::shared_ptr<SampleRequest> request;
  std::map<pid_t, SignalTraps::Traps> traps;  // The key is the pid.
  Duration latest_at{};
};

class FinalSamples {
 public:
  FinalSamples(Clocks clocks, const Tracepoints& tracepoints)
      : clocks_(std::move(clocks)), tracepoints_(tracepoints) {}

  // Returns false if there is nothing to see, or too many steps have just ended.
  bool add(FinalSample sample, Duration step_age);
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  bool take_room(WatchedJob& job, Duration step_age);
  bool is_ready(FinalSample& sample) const;

  const Clocks clocks_;
  const Tracepoints tracepoints_;
  std::list<FinalSample> waiting_;
  Duration booked_until_{};
};

}  // namespace stepmortem
