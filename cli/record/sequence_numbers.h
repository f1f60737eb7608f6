// Tracks the sequence numbers that have come from one writer of events. They may come in any order,
// and more than once. A number that never comes means that a line was lost.
#pragma once

#include <cstdint>
#include <set>

namespace stepmortem {

class SequenceNumbers {
 public:
  void add(std::int64_t number) {
    if (number == next_) {
      ++next_;
      while (ahead_.erase(next_) > 0) ++next_;
    } else if (number > next_) {
      ahead_.insert(number);
    }
  }
  bool has_gap() const { return !ahead_.empty(); }

 private:
  std::int64_t next_ = 0;  // All lower numbers have come.
  std::set<std::int64_t> ahead_;
};

}  // namespace stepmortem
