// Finds error counters that rise faster than ErrorRate, at either end of a cable.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/config/counter_names.h"
#include "common/fabric/counters.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Without this minimum, one error between two runs a second apart would count as 3,600 an hour.
constexpr std::chrono::seconds kShortestInterval{60};

// Errors count at the receiver, so each end of the cable sees one direction.
CounterChanges changes_at_end(const CheckInput& input, const Link& link, bool at_switch) {
  if (!link.before || (at_switch && !same_switch_port(link.before->peer, link.now.peer))) return {};
  const PortReading& before = *link.before;
  auto changes = at_switch ? compare_counters(before.peer->counters, link.now.peer->counters)
                           : compare_counters(before.counters, link.now.counters);
  changes.rose =
      errors_over_limit(changes.rose, input.config.errors_per_hour,
                        std::max<Duration>(input.seen.at - before.at, kShortestInterval));
  return changes;
}

bool shows_only_stalls(const Counters& excess) {
  return all_of(excess, [](const auto& rise) { return has(kStallCounters, rise.first); });
}

void judge_end(const CheckInput& input, const Port& port, const Link& link, bool at_switch,
               std::vector<Finding>& findings) {
  const auto changes = changes_at_end(input, link, at_switch);
  const Counters& excess = changes.rose;
  if (excess.empty()) return;
  const auto pieces = transformed(excess, [&](const auto& rise) {
    return format("{} +{}{} (limit {:g} an hour)", rise.first, rise.second,
                  has(changes.saturated, rise.first) ? " or more" : "",
                  input.config.errors_per_hour.at(rise.first));
  });
  const auto place = at_switch ? format("at the switch end, {}, ", describe(*port.peer))
                     : link.interface.empty() ? ""
                                              : format("on leg {}, ", link.interface);
  Finding finding(kind::kPortErrors, port_name(port), FaultType::kErrors,
                  format("{}{} in {}", place, join(pieces, ", "),
                         format_duration(input.seen.at - link.before->at)),
                  shows_only_stalls(excess)
                      ? "This is congestion or a stalled host, and no fault of the cable. Check "
                        "flow control on the adapter and the switch, and the adapter's PCIe link."
                      : "Clean, reseat or replace the cable if the errors go on.");
  finding.fields["end"] = at_switch ? "switch" : "node";
  finding.fields["counter"] = excess.begin()->first;
  finding.fields["rose"] = excess;
  put(finding.fields, "interface", link.interface);
  findings.push_back(about_port(std::move(finding), port, known_switch(input, port)));
}

}  // namespace

bool has_new_link_errors(const CheckInput& input, const Port& port) {
  const Link link = links_of(input, port).front();
  const auto& flaps = link.now.flaps;
  return (!flaps.empty() && flaps.back().at == input.seen.at) ||
         !shows_only_stalls(changes_at_end(input, link, false).rose) ||
         !shows_only_stalls(changes_at_end(input, link, true).rose);
}

void check_errors(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive) continue;
    for (const auto& link : links_of(input, *port)) {
      for (const bool at_switch : {false, true}) judge_end(input, *port, link, at_switch, findings);
    }
  }
}

}  // namespace stepmortem
