#include "common/fabric/uplink_faults.h"

#include "common/config/counter_names.h"
#include "common/fabric/counters.h"

namespace stepmortem {
namespace {

// Errors are counted over at least this time. A fabric has thousands of cables, and a few errors in
// one short interval must not list a sound one.
constexpr Duration kShortestCount = std::chrono::minutes(10);

CounterChanges changes_since(const Baseline& baseline, const Counters& counters) {
  Counters before = baseline.counters;
  for (const auto& [name, value] : counters) before.emplace(name, 0);
  return compare_counters(before, counters);
}

}  // namespace

Counters rise_since(const std::optional<Baseline>& baseline, const Counters& counters, Duration now,
                    const Config& config) {
  if (!baseline) return {};
  auto rose = changes_since(*baseline, counters).rose;
  Counters excess =
      errors_over_limit(rose, config.errors_per_hour, std::max(now - baseline->at, kShortestCount));
  excess.insert(rose.extract(std::string(kLinkDowned)));
  return excess;
}

bool has_run_out(const std::optional<Baseline>& baseline, const Counters& counters, Duration now) {
  if (!baseline || now - baseline->at >= kShortestCount) return true;
  const auto changes = changes_since(*baseline, counters);
  return changes.rose.empty() || !changes.reset.empty();
}

Baseline baseline_of(Counters counters, Duration now) {
  erase_if(counters, [](const auto& counter) { return counter.second == 0; });
  return {now, std::move(counters)};
}

// What a port supports says nothing, since sites run ports below that on purpose. A cable to
// another model of switch may be slower by design too, but no switch is cabled with one lane beside
// wider cables.
std::string describe_if_slow(const Uplink& uplink, const LeafMap& map) {
  if (uplink.state != PortState::kActive || uplink.rate_gbps == 0) return "";
  const Uplink* best = &uplink;
  int faster_minus_others = 0;
  for (const auto& port : map.ports) {
    const auto& fellow = port.uplink;
    if (!fellow || fellow->state != PortState::kActive) continue;
    if (fellow->far_model != uplink.far_model && uplink.lanes > 1) continue;
    faster_minus_others += fellow->rate_gbps > uplink.rate_gbps ? 1 : -1;
    if (fellow->rate_gbps > best->rate_gbps) best = &*fellow;
  }
  const bool has_lost_lanes = uplink.lanes == 1 && best->lanes > 1;
  if (faster_minus_others < 0 && !has_lost_lanes) return "";
  return format("it runs at {:g} Gb/s ({}X), and its fellows at {:g} ({}X)", uplink.rate_gbps,
                uplink.lanes, best->rate_gbps, best->lanes);
}

std::optional<BadCable> as_bad_cable(const SwitchPort& leaf, const LeafPort& port) {
  if (!port.uplink) return std::nullopt;
  const Uplink& uplink = *port.uplink;
  const auto& condition = uplink.condition;
  const auto& incident = uplink.incident;
  if (!condition && !incident) return std::nullopt;
  const bool is_down = condition && uplink.state == PortState::kDown;
  const UplinkFault& latest = is_down || !incident ? *condition : *incident;

  BadCable cable;
  cable.near = {{leaf.guid, leaf.name, port.number, latest.near_rose}};
  cable.far = {{uplink.far_guid, port.name, uplink.far_port, latest.far_rose}};
  cable.seen = latest.seen;
  if (condition && incident && !is_down) cable.seen += "; " + condition->seen;
  cable.is_down = is_down;
  cable.loses_packets = is_down || incident;
  const Duration booted = wall_time() - uptime();
  if (latest.since) cable.since = booted + *latest.since;
  cable.until = booted + latest.until;
  return cable;
}

}  // namespace stepmortem
