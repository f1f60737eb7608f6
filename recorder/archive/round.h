// One child's round of copying to the archive, and its report to the recorder. Each job gets a
// short turn, and the round ends soon, so that neither a large job nor a slow archive keeps later
// jobs waiting.
#pragma once

#include <deque>
#include <set>

#include "common/config/config.h"

namespace stepmortem {

// Runs in the child, and reports on `output` as it goes, since it may hang and be killed.
// `known_mount` is the `mount_point` of the last report.
void run_archive_round(const Config& config, const std::deque<std::uint32_t>& jobs,
                       const std::string& known_mount, int output);

struct ArchiveRound {
  std::string mount_point;  // Of the archive's file system. Empty if that is not there.
  bool is_local = false;    // It is one of this node's own.
  std::set<std::uint32_t> begun;
  std::set<std::uint32_t> finished;
  std::uint64_t bytes = 0;
  std::string problem;  // The last.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("mount_point", mount_point);
    key.if_set("is_local", is_local);
    key.if_set("begun", begun);
    key.if_set("finished", finished);
    key.if_set("bytes", bytes);
    key.if_set("problem", problem);
  }
};
ArchiveRound parse_archive_round(std::string_view report);

}  // namespace stepmortem
