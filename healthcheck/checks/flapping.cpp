#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/counter_names.h"
#include "common/fabric/counters.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

constexpr std::int64_t kMostFlapsKept = 256;

std::int64_t link_drops(const Counters& before, const Counters& after) {
  return compare_counters(before, after).rose[std::string(kLinkDowned)];
}

// Three witnesses of the same drops, since either end's counter may be saturated or absent.
std::int64_t drops_since(const PortReading& before, const Port& port) {
  std::int64_t drops = before.link_up && port.state == PortState::kDown ? 1 : 0;
  drops = std::max(drops, link_drops(before.counters, port.counters));
  if (same_switch_port(before.peer, port.peer)) {
    drops = std::max(drops, link_drops(before.peer->counters, port.peer->counters));
  }
  return drops;
}

// The finding lasts until the link has been steady for as long as a drained node must be, and
// at least long enough to drain it.
Duration time_to_settle(const Config& config) {
  constexpr std::chrono::seconds kTimeToLookAgain{10};
  const Duration to_drain =
      config.drain_after > Duration() ? config.drain_after + kTimeToLookAgain : Duration();
  return std::max(config.resume_after.value_or(config.flap_window), to_drain);
}

}  // namespace

std::vector<Duration> recent_flaps(const Evidence& evidence, const Port& port) {
  const auto before = evidence.memory.readings.find(port_name(port));
  if (before == evidence.memory.readings.end()) return {};
  const Duration now = evidence.seen.at;
  const Duration window = evidence.config.flap_window;
  std::vector<Duration> flaps = before->second.flaps;
  // After a long gap between runs, nothing says that the drops were close together.
  if (now - before->second.at <= window) {
    const auto drops = std::min(drops_since(before->second, port), kMostFlapsKept);
    flaps.insert(flaps.end(), static_cast<std::size_t>(drops), now);
  }
  auto first =
      std::find_if(flaps.begin(), flaps.end(), [&](Duration at) { return now - at <= window; });
  if (flaps.end() - first > kMostFlapsKept) first = flaps.end() - kMostFlapsKept;
  return {first, flaps.end()};
}

void check_flapping(const Evidence& evidence, std::vector<Finding>& findings) {
  const Config& config = evidence.config;
  const auto expected = expected_ports(evidence);
  for (const auto& [adapter, port] : ports_in_use(config, evidence.seen.fabric)) {
    const auto flaps = recent_flaps(evidence, *port);
    if (flaps.size() < config.flap_limit || expected.count(port_name(*port)) == 0) continue;
    if (evidence.seen.at - flaps.back() > time_to_settle(config)) continue;
    const auto peer = known_switch(evidence, *port);
    Finding finding(
        kind::kPortFlapping, Severity::kFail, Blame::kNode,
        format("{} flapping: the link dropped {} times within {}, expected fewer than {}{}",
               port_name(*port), flaps.size(), format_duration(config.flap_window),
               config.flap_limit, peer ? "; on " + describe(*peer) : ""),
        "Reseat or replace the cable, and read the switch port's log.");
    finding.count = flaps.size();
    finding.fields["last_uptime_us"] = flaps.back().count();
    findings.push_back(about_port(std::move(finding), *port, peer));
  }
}

}  // namespace stepmortem
