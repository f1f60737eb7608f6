// Compares two readings of a port's counters, which can be reset and can saturate.
#pragma once

#include <string>
#include <vector>

#include "common/fabric/snapshot.h"

namespace stepmortem {

struct CounterChanges {
  Counters rose;  // Each rose by this much, or by at least this much if it is saturated.
  std::vector<std::string> reset;      // These fell, so the time in between is unknown.
  std::vector<std::string> saturated;  // These are stuck at the most that the field holds.
};

CounterChanges compare_counters(const Counters& before, const Counters& after);

// Returns true if the counter is stuck at the most that its field holds.
bool is_saturated(std::string_view name, std::int64_t value);

// Returns 0 if the counter was not read.
std::int64_t link_downed_of(const Port& port);

// Returns those rises that exceed their limit for an hour, given that they took `elapsed`.
Counters errors_over_limit(const Counters& rose, const std::map<std::string, double>& per_hour,
                           Duration elapsed);

// Returns a text such as "link_downed +1, symbol_error +20".
std::string describe_rises(const Counters& rose);

}  // namespace stepmortem
