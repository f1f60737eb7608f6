// Reads the uplinks of this node's switches as a step of a job on several nodes starts and ends.
// Counters carry no time, so only the two readings together show what happened under the step.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

class UplinkSurveys {
 public:
  void take_baseline(const StepPointer& step);
  // Writes a "cables" event, if any of the node's switches answers.
  void record(const StepPointer& step);

 private:
  // Allows a burst of surveys, and after that one for each interval. A switch's processor serves
  // the subnet manager too, and a job may run thousands of short steps.
  class Allowance {
   public:
    // With `spares_half`, it leaves half of the burst for surveys that matter more.
    bool take(bool spares_half);

   private:
    Duration spent_until_{};
  };

  // Failed steps have their own, so that healthy ones cannot use it up.
  Allowance routine_, after_failure_;
};

}  // namespace stepmortem
