// Finds error counters that rise faster than ErrorRate, at either end of a cable.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/counters.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Without this minimum, one error between two runs a second apart would count as 3,600 an hour.
constexpr std::chrono::seconds kShortestInterval{60};

// Errors count at the receiver, so each end of the cable sees one direction.
void judge_end(const CheckInput& input, const Port& port, const Link& link, bool at_switch,
               std::vector<Finding>& findings) {
  const PortReading& before = *link.before;
  const Duration elapsed = input.seen.at - before.at;
  const double hours = std::chrono::duration<double, std::ratio<3600>>(
                           std::max<Duration>(elapsed, kShortestInterval))
                           .count();
  const auto changes = at_switch ? compare_counters(before.peer->counters, port.peer->counters)
                                 : compare_counters(before.counters, link.now.counters);
  Counters excess;
  std::vector<std::string> pieces;
  for (const auto& [name, amount] : changes.rose) {
    const auto limit = input.config.errors_per_hour.find(name);
    if (limit == input.config.errors_per_hour.end()) continue;
    if (static_cast<double>(amount) / hours <= limit->second) continue;
    const bool saturated = has(changes.saturated, name);
    excess[name] = amount;
    pieces.push_back(format("{} +{}{} (limit {:g} an hour)", name, amount,
                            saturated ? " or more" : "", limit->second));
  }
  if (excess.empty()) return;
  const auto place = at_switch          ? format("at the switch end, {}, ", describe(*port.peer))
                     : link.leg.empty() ? ""
                                        : format("on leg {}, ", link.leg);
  Finding finding(kind::kPortErrors, port_name(port), FaultType::kErrors,
                  format("{}{} in {}", place, join(pieces, ", "), format_duration(elapsed)),
                  "Clean, reseat or replace the cable if the errors go on.");
  finding.fields["end"] = at_switch ? "switch" : "node";
  finding.fields["counter"] = excess.begin()->first;
  finding.fields["rose"] = excess;
  put(finding.fields, "interface", link.leg);
  findings.push_back(about_port(std::move(finding), port, known_switch(input, port)));
}

}  // namespace

void check_errors(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive) continue;
    for (const auto& link : links_of(input, *port)) {
      if (!link.before) continue;
      judge_end(input, *port, link, false, findings);
      if (same_switch_port(link.before->peer, link.now.peer))
        judge_end(input, *port, link, true, findings);
    }
  }
}

}  // namespace stepmortem
