#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/counters.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Or one error between two runs a second apart would make 3,600 an hour.
constexpr std::chrono::seconds kShortestInterval{60};

// Errors count at the receiver, so each end of the cable sees one direction.
void judge_end(const Evidence& evidence, const Port& port, const PortReading& before,
               bool at_switch, std::vector<Finding>& findings) {
  const Duration elapsed = evidence.seen.at - before.at;
  const double hours = std::chrono::duration<double, std::ratio<3600>>(
                           std::max<Duration>(elapsed, kShortestInterval))
                           .count();
  const auto changes = at_switch ? compare_counters(before.peer->counters, port.peer->counters)
                                 : compare_counters(before.counters, port.counters);
  Counters excess;
  std::vector<std::string> pieces;
  for (const auto& [name, amount] : changes.rose) {
    const auto limit = evidence.config.errors_per_hour.find(name);
    if (limit == evidence.config.errors_per_hour.end()) continue;
    if (static_cast<double>(amount) / hours <= limit->second) continue;
    const bool saturated = std::count(changes.saturated.begin(), changes.saturated.end(), name) > 0;
    excess[name] = amount;
    pieces.push_back(format("{} +{}{} (limit {:g} an hour)", name, amount,
                            saturated ? " or more" : "", limit->second));
  }
  if (excess.empty()) return;
  Finding finding(kind::kPortErrors, Severity::kWarn, Blame::kNode,
                  format("{} errors: {}{} in {}", port_name(port),
                         at_switch ? format("at the switch end, {}, ", describe(*port.peer)) : "",
                         join(pieces, ", "), format_duration(elapsed)),
                  "Clean, reseat or replace the cable if the errors go on.");
  finding.fields["end"] = at_switch ? "switch" : "node";
  finding.fields["counter"] = excess.begin()->first;
  finding.fields["rose"] = excess;
  findings.push_back(about_port(std::move(finding), port, known_switch(evidence, port)));
}

}  // namespace

void check_errors(const Evidence& evidence, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(evidence.config, evidence.seen.fabric)) {
    const auto before = evidence.memory.readings.find(port_name(*port));
    if (port->state != PortState::kActive || before == evidence.memory.readings.end()) continue;
    judge_end(evidence, *port, before->second, false, findings);
    if (same_switch_port(before->second.peer, port->peer)) {
      judge_end(evidence, *port, before->second, true, findings);
    }
  }
}

}  // namespace stepmortem
