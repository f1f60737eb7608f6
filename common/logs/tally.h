// Counts similar events of a log together, so that a million lines become one finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/logs/event_builder.h"

namespace stepmortem {

// The events of a group have the same rule, and are equal in the fields that it lists under `same`.
struct EventGroup {
  LogEvent first;
  std::uint64_t order = 0;  // Groups are numbered in the order in which they began.
  std::uint64_t count = 0;
  std::uint64_t skipped = 0;
  std::uint64_t recovered = 0;
  std::uint64_t flushed = 0;
  std::string first_time;
  std::string last_time;
  std::set<std::string> hosts;
  std::set<std::string> files;
  std::set<long> slurm_tasks, ranks;
  std::uint64_t last_line = 0;
  bool names_are_cut = false;
  bool is_remainder = false;  // It holds different events, for whose own groups there was no room.
};

// Folds events into groups, in bounded memory. When it is full, the rarer groups of the rule that
// has the most are merged, so that a flood of distinct peers hides neither a frequent peer nor
// another kind of fault.
class Tally {
 public:
  static constexpr std::size_t kMaxGroups = 2000;
  static constexpr std::size_t kMaxNames = 100000;

  explicit Tally(const Catalogue& catalogue) : catalogue_(catalogue) {}

  // `file` is given where several logs are read together.
  void add(LogEvent&& event, const std::string& file = "");
  EventSink sink(const std::string& file = "");

  // `line` is a raw line that holds a key of `recovery`. Returns false if it surely ends no fault
  // that has been counted.
  bool may_recover(const Rule& recovery, std::string_view line) const;

  // Returns the groups in the order in which they began, and empties the tally. Flush errors are
  // counted in the group of the error that caused them.
  std::vector<EventGroup> take_groups();

 private:
  void add_name(EventGroup& group, std::set<std::string>& names, const std::string& name);
  void add_label(std::set<long>& numbers, std::optional<long> label);
  void add_recovery(const LogEvent& event);
  void merge(EventGroup& into, const EventGroup& from);
  void make_room();

  const Catalogue& catalogue_;
  std::unordered_map<std::string, EventGroup> groups_;
  std::set<std::string_view> rules_seen_;
  // For each peer, this has the keys of the groups whose fault a recovery can end.
  std::multimap<std::string, std::string, std::less<>> awaited_;
  std::uint64_t groups_begun_ = 0;
  std::size_t names_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace stepmortem
