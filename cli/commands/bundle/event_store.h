// Holds the events that may go into a bundle, until the job's summary shows which of them belong
// there. Their text is on disk, and memory holds only what is needed to choose and sort them.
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
  // Call this after the last add(). It drops duplicates, and the events of another job with this
  // id.
  void select(const Summary& summary);
  // Call this after select(). It passes on the events in order of time.
  Result<void> for_each(const std::function<void(std::string line)>& take);

 private:
  using Origin = std::tuple<std::string, std::string, std::string>;  // Node, writer, slurmstepd.

  // How select() decides whether an event belongs to the summary's job.
  enum class MatchBy : std::uint8_t {
    kStep,
    kTime,
    kSlurmsAnswer,
    kArchivesCut,
    kSpoolsCut,
    kAlways
  };
  static MatchBy match_by(const Event& event);

  struct Entry {
    Duration time;
    const Origin* origin;
    std::int64_t sequence;
    std::uint64_t offset;
    std::uint32_t length;
    MatchBy tie;
  };

  SpillFile file_;
  std::set<Origin> origins_;
  std::vector<Entry> entries_;
};

}  // namespace stepmortem
