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

}  // namespace stepmortem
