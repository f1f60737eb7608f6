// Finds links that have dropped FlapLimit times within FlapWindow.
#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// The finding lasts until the link has been steady for as long as a drained node must be, and
// at least long enough to drain it.
Duration time_to_settle(const Config& config) {
  constexpr std::chrono::seconds kTimeToProbeAgain{10};
  const Duration to_drain =
      config.drain_after > Duration() ? config.drain_after + kTimeToProbeAgain : Duration();
  return std::max(config.resume_after.value_or(config.flap_window), to_drain);
}

Finding flapping_link(const CheckInput& input, const Port& port, const Link& link) {
  const Config& config = input.config;
  const auto& flaps = link.now.flaps;
  const auto peer = known_switch(input, port);
  Finding finding(
      kind::kPortFlapping, port_name(port), FaultType::kFlapping,
      format("{} dropped {} times within {}, expected fewer than {}{}",
             link.interface.empty() ? "the link"
                                    : (is_bond(port) ? "leg " : "the carrier of ") + link.interface,
             flaps.size(), format_duration(config.flap_window), config.flap_limit,
             peer ? "; on " + describe(*peer) : ""),
      "Reseat or replace the cable, and read the switch port's log.");
  if (!link.interface.empty())
    mark_as_not_needed(finding, is_bond(port)
                                    ? "the bond has other legs"
                                    : "it also drops when an admin restarts the interface");
  finding.count = flaps.size();
  finding.fields["last_uptime_us"] = flaps.back().at.count();
  put(finding.fields, "interface", link.interface);
  return about_port(std::move(finding), port, peer);
}

}  // namespace

void check_flapping(const CheckInput& input, std::vector<Finding>& findings) {
  const Config& config = input.config;
  const auto expected = expected_ports(input);
  for (const auto& [adapter, port] : ports_in_use(config, input.seen.fabric)) {
    if (expected.count(port_name(*port)) == 0) continue;
    for (const auto& link : links_of(input, *port)) {
      const auto& flaps = link.now.flaps;
      if (flaps.size() >= config.flap_limit &&
          input.seen.at - flaps.back().at <= time_to_settle(config)) {
        findings.push_back(flapping_link(input, *port, link));
      }
    }
  }
}

}  // namespace stepmortem
