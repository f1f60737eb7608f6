// One child's round of copying to the archive, and its report to the recorder. Each job gets a
// short turn, and the round ends soon, so that neither a large job nor a slow archive keeps later
// jobs waiting.
#pragma once

#include <deque>
#include <set>

#include "common/config/config.h"
#include "recorder/loop/rights.h"

namespace stepmortem {

struct ArchiveRound {
  std::string mount_point;  // The archive's. It is empty if that is not mounted.
  bool is_local = false;    // The file system is one of this node's own.
  std::set<std::uint32_t> begun;
  std::set<std::uint32_t> finished;
  std::uint64_t bytes = 0;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("mount_point", mount_point);
    key.if_set("is_local", is_local);
    key.if_set("begun", begun);
    key.if_set("finished", finished);
    key.if_set("bytes", bytes);
  }
};

// Runs in the child. It may hang and be killed, so it answers as it goes: each answer has only what
// is new, or is an error. `known_mount` is the `mount_point` of the last round.
void run_archive_round(const Config& config, const std::deque<std::uint32_t>& jobs,
                       const std::string& known_mount, const Reply<ArchiveRound>& reply);

// Adds those answers up. The last error among them is left in `problem`.
ArchiveRound sum_up_round(std::string output, std::string& problem);

}  // namespace stepmortem
