// These helpers compare the present counters with those that the previous run saved.
#include <algorithm>

#include "common/base/text.h"
#include "common/config/counter_names.h"
#include "common/fabric/counters.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

constexpr std::int64_t kMostFlapsKept = 256;

std::int64_t link_drops(const Counters& before, const Counters& after) {
  auto rose = compare_counters(before, after).rose;
  const auto rise = [&](std::string_view counter) { return rose[std::string(counter)]; };
  // mlx5 also drops the carrier for a moment when an admin changes its MTU, rings or channels.
  const std::string physical(kPhysicalLinkDowns);
  if (before.count(physical) > 0 && after.count(physical) > 0) return rise(physical);
  return std::max({rise(kLinkDowned), rise(kCarrierDowns), rise(kBondLinkFailures)});
}

// The port's state, its counters and the switch's counters all show the same drops. The highest
// count is taken, because the counter at either end may be saturated or absent.
std::int64_t drops_between(const PortReading& before, const PortReading& now) {
  std::int64_t drops = before.link_up && !now.link_up ? 1 : 0;
  drops = std::max(drops, link_drops(before.counters, now.counters));
  if (same_switch_port(before.peer, now.peer))
    drops = std::max(drops, link_drops(before.peer->counters, now.peer->counters));
  return drops;
}

std::vector<Flap> recent_flaps(const PortReading& before, const PortReading& now, Duration window) {
  std::vector<Flap> flaps = before.flaps;
  // After a long gap between runs, nothing says that the drops were close together.
  if (now.at - before.at <= window) {
    const auto drops = std::min(drops_between(before, now), kMostFlapsKept);
    flaps.insert(flaps.end(), static_cast<std::size_t>(drops), {now.at});
  }
  auto first = std::find_if(flaps.begin(), flaps.end(),
                            [&](Flap flap) { return now.at - flap.at <= window; });
  if (flaps.end() - first > kMostFlapsKept) first = flaps.end() - kMostFlapsKept;
  return {first, flaps.end()};
}

}  // namespace

std::vector<Link> links_of(const CheckInput& input, const Port& port) {
  const Duration at = input.seen.at;
  std::vector<Link> links = {{port_name(port),
                              "",
                              nullptr,
                              {at, port.state != PortState::kDown, port.counters, port.peer}}};
  if (is_bond(port)) {
    for (const auto& leg : port.ethernet->legs) {
      links.push_back({format("{} {}", port_name(port), leg.name),
                       leg.name,
                       nullptr,
                       {at, leg.has_link != false, leg.counters}});
    }
  }
  const bool is_blind = is_saturated(kLinkDowned, link_downed_of(port));
  for (const auto& interface : input.seen.fabric.interfaces) {
    if (is_blind && interface.carrier_downs && is_on_port(interface, port)) {
      links.push_back({format("{} {}", port_name(port), interface.name),
                       interface.name,
                       nullptr,
                       {at, true, {{std::string(kCarrierDowns), *interface.carrier_downs}}}});
    }
  }
  for (auto& link : links) {
    const auto before = input.saved.readings.find(link.key);
    if (before == input.saved.readings.end()) continue;
    link.before = &before->second;
    link.now.flaps = recent_flaps(*link.before, link.now, input.config.flap_window);
  }
  return links;
}

// While it is out of its broadcast group, the driver drops every ARP request and multicast.
TrafficReading follow_traffic(const CheckInput& input, const IpoibInterface& interface) {
  constexpr std::size_t kAllCounters = 3;
  TrafficReading reading{input.seen.at, interface.traffic};
  const auto before = input.saved.traffic.find(interface.name);
  if (before == input.saved.traffic.end() || before->second.counters.size() < kAllCounters ||
      reading.counters.size() < kAllCounters) {
    return reading;
  }
  const auto changes = compare_counters(before->second.counters, reading.counters);
  if (!changes.reset.empty()) return reading;
  // A short idle interval is skipped. Otherwise a --check-only just after a run would reset the
  // count of runs with only drops.
  constexpr std::chrono::minutes kShortestIdleTime{1};
  if (changes.rose.empty() && reading.at - before->second.at < kShortestIdleTime)
    return before->second;
  const bool drops = changes.rose.count("tx_dropped") > 0;
  const bool carries = changes.rose.count("tx_packets") + changes.rose.count("rx_packets") > 0;
  if (drops && !carries) reading.runs_with_only_drops = before->second.runs_with_only_drops + 1;
  reading.has_flowed = (carries && !drops) || (before->second.has_flowed && (carries || !drops));
  return reading;
}

}  // namespace stepmortem
