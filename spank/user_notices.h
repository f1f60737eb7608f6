// Passes on what the recorder has to say of crashes and of the site's faults, to the job's standard
// error.
#pragma once

#include "common/events/recorder_socket.h"
#include "spank/signal_safe/recorder_link.h"

namespace stepmortem {

class UserNotices {
 public:
  UserNotices(RecorderLink& recorder, EventWriter& writer) : recorder_(recorder), writer_(writer) {}
  // Waits only after a crash, or at the end of a batch job that has had trouble.
  void pass_on_at_exit(int wait_status);

 private:
  // Returns whether the recorder has answered.
  bool take_packets(Deadline deadline);

  RecorderLink& recorder_;
  EventWriter& writer_;
  Duration patience_ = kNoticesTimeout;  // For the whole step.
  bool crash_seen_ = false;
  bool trouble_seen_ = false;
};

}  // namespace stepmortem
