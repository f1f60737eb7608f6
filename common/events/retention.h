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
};

// The records to remove, in order, to bring the total to `target_bytes`: clean ones before
// evidence, and within each the oldest of whichever user holds most, so that one user's flood
// pushes out only that user's records. Running steps stay.
std::vector<const SpooledRecord*> choose_evictions(const std::vector<SpooledRecord>& records,
                                                   std::uint64_t target_bytes);

// Keeps the spool within SpoolMaxSize. Returns the bytes that it holds afterwards.
std::uint64_t enforce_retention(const Config& config);

}  // namespace stepmortem
