// The line at the end of a batch job's output, which tells its owner that this node saw a fault of
// the site. It gives no verdict, for which the other nodes would have to be heard.
#pragma once

#include "recorder/evidence/snapshot_taker.h"
#include "recorder/loop/helpers.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// For a batch step whose script has ended, and which waits for its notices.
class LastLine {
 public:
  explicit LastLine(SnapshotTaker& snapshots);

  // Nothing while it is being found out. Empty if there is no fault, or no time left.
  std::optional<std::string> find(const StepPointer& step, const SnapshotTaker& snapshots,
                                  Helpers& helpers);
  Duration wake_at() const;

 private:
  Duration asked_at_ = uptime();
  std::shared_ptr<std::optional<std::string>> answer_;  // Once a child is at work.
};

}  // namespace stepmortem
