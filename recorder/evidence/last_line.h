// The line at the end of a batch job's output, which tells its owner that this node saw a fault of
// the site. It gives no verdict, for which the other nodes would have to be heard.
#pragma once

#include "recorder/evidence/snapshot_taker.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// One is made when a batch step's script has ended and the plugin waits for its notices.
class LastLine {
 public:
  explicit LastLine(SnapshotTaker& snapshots);

  // Call it after each wake-up. It returns nothing while the search goes on, and an empty line if
  // there is no fault or no time left.
  std::optional<std::string> find(const StepPointer& step, const SnapshotTaker& snapshots);
  Duration wake_at() const;

 private:
  Duration asked_at_ = uptime();
  std::shared_ptr<std::optional<std::string>> answer_;  // Null until a child searches.
};

}  // namespace stepmortem
