// Says that retention has cut a job, so that what is left does not pass for the whole. A mark is a
// symbolic link whose text holds the facts: that takes no block of a full disk, and is made at
// once.
#pragma once

#include "common/events/event.h"

namespace stepmortem {

// It takes in the mark that is there.
void add_removal_mark(const std::string& path, event::JobCut cut, Duration time);

// As an event of that job and node.
std::optional<Event> read_removal_mark(const std::string& path, std::uint32_t job,
                                       const std::string& node);

// For a log: "removed 3 jobs of uid 1042 (1200 KiB) for ArchiveMaxSize: 17-19".
class RemovalLog {
 public:
  void add(event::CutBy by, std::optional<std::int64_t> uid, std::uint32_t job,
           std::uint64_t bytes);
  // One for each key and user. `what` stands before the count of jobs.
  std::vector<std::string> lines(std::string_view what) const;

 private:
  struct Removed {
    std::set<long> jobs;
    std::uint64_t bytes = 0;
  };
  std::map<std::pair<event::CutBy, std::optional<std::int64_t>>, Removed> removed_;
};

}  // namespace stepmortem
