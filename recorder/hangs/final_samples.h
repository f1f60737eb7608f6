// Takes the stacks of steps that were killed, and writes them into their records.
#pragma once

#include <list>

#include "recorder/hangs/signal_traps.h"
#include "recorder/hangs/stack_sample.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// It keeps the traps, since on a busy node a process may get its signal after its step has ended.
struct EndLook {
  StepPointer step;
  std::shared_ptr<LookRequest> request;
  std::map<pid_t, SignalTraps::Traps> traps;  // By process.
  Duration latest_at{};
};

class EndLooks {
 public:
  EndLooks(const Tracepoints& tracepoints, Helpers& helpers)
      : tracepoints_(tracepoints), helpers_(helpers) {}

  // Returns false if there is nothing to see, or too many steps have just ended.
  bool add(EndLook look, Duration step_age);
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  bool take_room(WatchedJob& job, Duration step_age);
  bool is_ready(EndLook& look) const;
  void look_at_end(const EndLook& look);

  const Tracepoints tracepoints_;
  Helpers& helpers_;
  std::list<EndLook> waiting_;
  Duration paid_until_{};
};

}  // namespace stepmortem
