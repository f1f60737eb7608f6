#include "common/fabric/counters.h"

#include "common/base/ranges.h"
#include "common/config/counter_names.h"

namespace stepmortem {

bool is_saturated(std::string_view name, std::int64_t value) {
  const auto* counter = first_of(kErrorCounters, [&](auto& one) { return one.name == name; });
  return counter && value == (std::int64_t{1} << counter->bits) - 1;
}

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

std::int64_t link_downed_of(const Port& port) {
  const auto drops = port.counters.find(std::string(kLinkDowned));
  return drops == port.counters.end() ? 0 : drops->second;
}

Counters errors_over_limit(const Counters& rose, const std::map<std::string, double>& per_hour,
                           Duration elapsed) {
  const double hours = std::chrono::duration<double, std::ratio<3600>>(elapsed).count();
  Counters excess = rose;
  erase_if(excess, [&](const auto& rise) {
    const auto limit = per_hour.find(rise.first);
    return limit == per_hour.end() || static_cast<double>(rise.second) / hours <= limit->second;
  });
  return excess;
}

std::string describe_rises(const Counters& rose) {
  const auto describe_one = [](const auto& rise) {
    return format("{} +{}", rise.first, rise.second);
  };
  return join(transformed(rose, describe_one), ", ");
}

}  // namespace stepmortem
