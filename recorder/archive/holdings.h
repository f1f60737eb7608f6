// What the archive holds: each job with its owner, size and age, and its entries in the index.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// In each slot of the index, it remembers what the slot's jobs were found to be.
constexpr const char* kMeasuredFile = ".bytes";

struct JobUsage {
  std::optional<std::int64_t> uid;
  std::uint64_t bytes = 0;
  Duration newest{};          // When the last of its files was written.
  std::uint64_t records = 0;  // One for each step and node. A clean job has none.
  std::string writer;  // The node whose files these are, up to a dot in its name; "*" for several.
  bool has_ended = false;  // The names of its files show this.
};
JobUsage measure_job(const Config& config, std::uint32_t job);

struct IndexEntry {
  std::string slot, name;
};

struct HeldJob {
  std::uint32_t id = 0;
  JobUsage usage;
  std::vector<IndexEntry> entries;  // The oldest comes first.
};

struct Holdings {
  std::vector<HeldJob> jobs;  // They are sorted by their last entries.
  std::vector<IndexEntry> aliases, removal_marks;
};
Holdings list_holdings(const Config& config, Duration now);

}  // namespace stepmortem
