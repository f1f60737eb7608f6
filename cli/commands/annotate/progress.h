// The state that one run of `annotate` saves for the next. `stepmortem doctor` reads it too.
#pragma once

#include <set>

#include "common/config/config.h"

namespace stepmortem {

struct AnnotateProgress {
  Duration caught_up_at{};  // The start of the last run that got through all jobs.
  // The start of the last run, finished or not. A job with newer events is no longer settled.
  Duration listed_at{};
  std::set<std::uint32_t> settled;  // Jobs that need not be read again.
  std::set<std::uint32_t> waiting;  // Jobs that have yet to end, or whose comment failed.

  template <typename Key>
  void keys(Key& key) {
    key("caught_up_us", caught_up_at);
    key("listed_us", listed_at);
    key("settled", settled);
    key("waiting", waiting);
  }
};

// A missing or damaged file reads as if `annotate` had never run.
AnnotateProgress read_annotate_progress(const Config& config);
Result<void> write_annotate_progress(const Config& config, const AnnotateProgress& progress);

}  // namespace stepmortem
