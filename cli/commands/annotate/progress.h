// What one run of `annotate` leaves for the next, and for the doctor.
#pragma once

#include <set>

#include "common/config/config.h"

namespace stepmortem {

struct AnnotateProgress {
  Duration caught_up_at{};  // When the last run began that got through all jobs.
  Duration listed_at{};     // The same for any run. A job with news since then is not settled.
  std::set<std::uint32_t> settled;  // Jobs that need no other look.
  std::set<std::uint32_t> waiting;  // Jobs that have yet to end, or whose comment failed.

  template <typename Key>
  void keys(Key& key) {
    key("caught_up_us", caught_up_at);
    key("listed_us", listed_at);
    key("settled", settled);
    key("waiting", waiting);
  }
};

// What is missing or damaged counts as never done.
AnnotateProgress read_annotate_progress(const Config& config);
Result<void> write_annotate_progress(const Config& config, const AnnotateProgress& progress);

}  // namespace stepmortem
