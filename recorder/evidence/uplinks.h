// Reads the uplinks of this node's switches as a step of a job on several nodes starts and ends.
// Counters carry no time, so only the two readings together show what happened under the step.
//
// A switch's processor serves the subnet manager too, and a job may run thousands of short steps,
// so readings are rationed. But a step that ends well here may have failed on another node. A step
// that finds the ration spent therefore waits for the next reading, which serves all that wait.
#pragma once

#include <deque>

#include "recorder/step/watched_step.h"

namespace stepmortem {

bool needs_uplinks_read(WatchedStep& step);

class UplinkSurveys {
 public:
  void take_baseline(const StepPointer& step);
  // Writes a "cables" event, if any of the node's switches answers.
  void record(const StepPointer& step);
  void advance();
  // Starts the reading that steps wait for at once, whatever the ration.
  void serve_requests();
  std::optional<Duration> wake_at() const;

 private:
  // Allows a burst of readings, and after that one for each interval.
  class Allowance {
   public:
    Duration next_at() const;
    bool take();

   private:
    Duration spent_until_{};
  };

  enum class Purpose { kBaseline, kEnd };
  struct Request {
    StepPointer step;
    Purpose purpose;
    bool is_late;  // It had to wait.
  };

  void submit(Request request);
  void drop_a_request();

  // Failed steps have their own, so that healthy ones cannot delay their verdict.
  Allowance routine_, after_failure_;
  std::deque<Request> requests_;
  // The wall times at which recent readings began, by the job and the nodes that shared them.
  // WatchedJob cannot hold these, since on most nodes it ends with each step.
  std::map<std::pair<std::uint32_t, std::string>, Duration> recent_;
};

}  // namespace stepmortem
