// The limits and the time by which the archive is trimmed. One node's configuration or clock may be
// wrong, so neither is taken from the node that happens to do the work.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

struct ArchiveLimits {
  Duration max_age{};
  std::uint64_t max_bytes = 0;
  Duration now{};
  bool is_from_one_node = false;  // No other node has stated its limits yet.
};

// Files this node's ArchiveMaxAge and ArchiveMaxSize in the archive, in place of its earlier ones.
// Returns the time that the file system gave that.
Result<Duration> state_own_limits(const Config& config);

// Returns the median of what the nodes have stated; of two, the more generous counts. The time is
// one that several of them have seen pass.
Result<ArchiveLimits> read_agreed_limits(const Config& config);

}  // namespace stepmortem
