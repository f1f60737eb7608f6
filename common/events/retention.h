// Removes old records from the spool. The recorder does this, or the health check where no recorder
// runs.
#pragma once

#include <cstdint>

#include "common/config/config.h"

namespace stepmortem {

// A spool is trimmed from this size on, which leaves room for what is written meanwhile.
inline std::uint64_t spool_trim_threshold(const Config& config) {
  return config.spool_max_bytes / 8 * 7;
}

struct Trimmed {
  std::uint64_t bytes = 0;       // The size of the spool afterwards.
  std::vector<std::string> log;  // What was removed.

  template <typename Key>
  void keys(Key& key) {
    key("bytes", bytes);
    key("log", log);
  }
};

// Keeps the spool within SpoolMaxAge and SpoolMaxSize. It leaves an unsafe spool alone.
Trimmed enforce_retention(const Config& config);

// Returns how many steps' records have been removed since the node booted.
std::uint64_t count_removed_steps(const Config& config);

}  // namespace stepmortem
