#include "common/fabric/counters.h"

#include "common/base/ranges.h"
#include "common/config/counter_names.h"

namespace stepmortem {
namespace {

bool is_saturated(std::string_view name, std::int64_t value) {
  const auto* counter = first_of(kErrorCounters, [&](auto& one) { return one.name == name; });
  return counter && value == (std::int64_t{1} << counter->bits) - 1;
}

}  // namespace

CounterChanges compare_counters(const Counters& before, const Counters& after) {
  CounterChanges changes;
  for (const auto& [name, value] : after) {
    const auto earlier = before.find(name);
    if (earlier == before.end()) continue;
    if (value > earlier->second) changes.rose[name] = value - earlier->second;
    if (value < earlier->second) changes.reset.push_back(name);
    if (is_saturated(name, value)) changes.saturated.push_back(name);
  }
  return changes;
}

}  // namespace stepmortem
