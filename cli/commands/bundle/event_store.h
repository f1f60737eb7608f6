// Holds the events that may go into a bundle, until the job's summary shows which of them do. Their
// text is on disk; memory has only what it takes to choose and order them.
#pragma once

#include <functional>
#include <set>
#include <tuple>
#include <vector>

#include "cli/files/spill_file.h"
#include "cli/summary/summary.h"
#include "common/events/event.h"

namespace stepmortem {

class EventStore {
 public:
  explicit EventStore(SpillFile file) : file_(std::move(file)) {}

  // The event must belong to a job.
  void add(const Event& event);
  // Keeps each event once, and drops those of another job that had this id.
  void select(const Summary& summary);
  // In order of time, once they are selected.
  Result<void> for_each(const std::function<void(std::string line)>& take);

 private:
  using Origin = std::tuple<std::string, std::string, std::string>;  // Node, writer, slurmstepd.

  // By what an event is known to be the summary's.
  enum class Tie : std::uint8_t { kStep, kTime, kSlurmsAnswer, kArchivesCut, kSpoolsCut, kAlways };
  static Tie tie_of(const Event& event);

  struct Entry {
    Duration time;
    const Origin* origin;
    std::int64_t sequence;
    std::uint64_t offset;
    std::uint32_t length;
    Tie tie;
  };

  SpillFile file_;
  std::set<Origin> origins_;
  std::vector<Entry> entries_;
};

}  // namespace stepmortem
