// Copies one job from the spool to the archive. Upkeep calls it in a child, since it can hang.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

struct Shipped {
  std::uint64_t bytes = 0;
  bool is_whole = true;  // If not, the job needs another turn.
};

// Copies a job's finished and unkillable steps to the archive if this node saw trouble, else one
// line for a job of several nodes. A file's name there follows from its source, and it appears
// whole, so a kill at any point loses nothing and a second try doubles nothing.
//
// It copies at least one file, starts no other after `end_of_turn`, and marks in the spool those
// that arrived. Nothing counts as arrived unless `mount_point` is still mounted.
Result<Shipped> ship_job(const Config& config, std::uint32_t job, const std::string& mount_point,
                         Deadline end_of_turn);

// Takes the marks off all files in the spool, so that they are shipped again.
void forget_what_was_shipped(const Config& config);

}  // namespace stepmortem
