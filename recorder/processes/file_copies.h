// Copies in memory of a job's own programs and libraries, so that a stack outlives a file that the
// job removes or rebuilds. To hold the file itself would keep its mount busy and its space in use.
#pragma once

#include "recorder/processes/job_process.h"

namespace stepmortem {

// Use it in a child. It reads only from the node's own / and /tmp, which no job unmounts, and which
// thousands of nodes do not share.
class FileCopier {
 public:
  FileCopier();
  // The result is empty unless the file is `owner`'s, is as it was mapped, and fits into `room`
  // bytes.
  UniqueFd copy(const MappedFile& file, uid_t owner, Duration alive_at, std::size_t room) const;

 private:
  bool is_on_own_mount(const MappedFile& file) const;

  // This says of each mount point, with a closing slash, whether files are copied from it.
  std::map<std::string, bool> mounts_;
};

// How much more may be copied. What is spent comes back only at a step's end, so this bounds the
// work as well as the memory.
class CopyBudget {
 public:
  void open(const WatchedStep* step) { spent_.emplace(step, 0); }
  void close(const WatchedStep* step) { spent_.erase(step); }
  // Returns zero for a step that is not open.
  std::size_t room_for(const WatchedStep* step) const;
  // Returns false if there is no room for that copy.
  bool spend(const WatchedStep* step, int copy);

 private:
  std::map<const WatchedStep*, std::size_t> spent_;
};

}  // namespace stepmortem
