#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/config/config.h"

namespace stepmortem {

// The files of one step, or one file of the node's own events. They go together or not at all.
struct SpooledRecord {
  std::vector<std::string> paths;
  std::uint64_t bytes = 0;
  Duration modified{};
  std::int64_t uid = -1;  // Of the job; -1 for the node's own events.
  bool running = false;
  bool clean = false;
  bool unshipped = false;  // The archive has yet to get it.
  bool of_job = false;
};

// The records to remove, in order, to bring the total to `target_bytes`: clean ones first and
// unshipped evidence last, and within each the oldest of whichever user holds most, so that one
// user's flood pushes out only that user's records. Running steps stay.
std::vector<const SpooledRecord*> choose_evictions(const std::vector<SpooledRecord>& records,
                                                   std::uint64_t target_bytes);

// A spool is trimmed from this size on, which leaves room for what is written meanwhile.
inline std::uint64_t spool_trim_threshold(const Config& config) {
  return config.spool_max_bytes / 8 * 7;
}

// Keeps the spool within SpoolMaxAge and SpoolMaxSize. Returns the bytes that it holds afterwards.
// It leaves an unsafe spool alone.
std::uint64_t enforce_retention(const Config& config);

// How many steps' records it has removed since the node booted.
std::uint64_t count_removed_steps(const Config& config);

}  // namespace stepmortem
