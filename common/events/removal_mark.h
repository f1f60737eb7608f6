// A removal mark says that retention has removed part of a job, so that what is left is not taken
// for the whole. It is a symbolic link whose text holds the facts, because a link needs no block of
// a full disk and is made atomically.
#pragma once

#include "common/events/event.h"

namespace stepmortem {

// If the path already has a mark for the same user, the two are added up.
void add_removal_mark(const std::string& path, event::JobCut cut, Duration time);

// Returns the mark as a job.cut event of that job and node, or nothing if there is none.
std::optional<Event> read_removal_mark(const std::string& path, std::uint32_t job,
                                       const std::string& node);

// Collects lines for the log, such as "removed 3 jobs of uid 1042 (1200 KiB) for ArchiveMaxSize:
// 17-19".
class RemovalLog {
 public:
  void add(event::CutBy by, std::optional<std::int64_t> uid, std::uint32_t job,
           std::uint64_t bytes);
  // Returns one line for each limit and user. `what` is put before the count of jobs.
  std::vector<std::string> lines(std::string_view what) const;

 private:
  struct Removed {
    std::set<long> jobs;
    std::uint64_t bytes = 0;
  };
  std::map<std::pair<event::CutBy, std::optional<std::int64_t>>, Removed> removed_;
};

}  // namespace stepmortem
