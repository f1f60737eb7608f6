// Prints the recorder's notices about crashes and the site's faults on the job's standard error.
#pragma once

#include "common/events/recorder_socket.h"
#include "spank/signal_safe/recorder_link.h"

namespace stepmortem {

class UserNotices {
 public:
  UserNotices(RecorderLink& recorder, EventWriter& writer) : recorder_(recorder), writer_(writer) {}
  // Call this at each task's exit. It waits for the recorder only after a crash, or at the end of a
  // batch job that has had trouble.
  void pass_on_at_exit(int wait_status);

 private:
  // Returns whether the recorder has answered.
  bool take_packets(Deadline deadline);

  RecorderLink& recorder_;
  EventWriter& writer_;
  Duration time_left_ = kNoticesTimeout;  // What is left of the whole step's time to wait.
  bool crash_seen_ = false;
  bool trouble_seen_ = false;
};

}  // namespace stepmortem
