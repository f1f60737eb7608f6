// Finds active ports that run below their configured rate, their earlier rate or their siblings'.
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

struct Expectation {
  Severity severity;
  std::optional<double> rate_gbps;
  std::string source;
};

std::optional<Expectation> unmet_expectation(const CheckInput& input, const Adapter& adapter,
                                             const Port& port) {
  const auto setting = input.config.ports.find(port_name(port));
  if (setting != input.config.ports.end() && setting->second.rate_gbps) {
    if (port.rate_gbps >= setting->second.rate_gbps) return std::nullopt;
    return Expectation{Severity::kFail, setting->second.rate_gbps, "as configured"};
  }
  // One lane is how Ethernet reports 10 and 25 Gb/s.
  if (port.link_layer == kInfiniBand && port.lanes == 1) {
    return Expectation{Severity::kFail, std::nullopt, "more than one lane"};
  }
  const auto learned = input.saved.ports.find(port_name(port));
  if (learned != input.saved.ports.end() && learned->second.best_rate_gbps > port.rate_gbps) {
    return Expectation{Severity::kWarn, learned->second.best_rate_gbps, "as it was before"};
  }
  if (port.link_layer != kInfiniBand) return std::nullopt;
  const auto siblings =
      best_of_siblings(input, adapter, port, [](const Port& one) { return one.rate_gbps; });
  if (siblings > port.rate_gbps) return Expectation{Severity::kWarn, siblings, "like its siblings"};
  return std::nullopt;
}

}  // namespace

void check_rates(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive || !port->rate_gbps) continue;
    const auto expected = unmet_expectation(input, *adapter, *port);
    if (!expected) continue;
    Finding finding(
        kind::kPortDegraded, port_name(*port), FaultType::kDegraded,
        format("{:g} Gb/s{}, expected {}{}", *port->rate_gbps,
               port->lanes ? format(" ({}X)", *port->lanes) : "",
               expected->rate_gbps ? format("{:g} Gb/s ", *expected->rate_gbps) : "",
               expected->source),
        format("Reseat or replace the cable. If this rate is intended, set Port={} Rate={:g}.",
               port_name(*port), *port->rate_gbps));
    finding.severity = expected->severity;
    put(finding.fields, "rate_gbps", port->rate_gbps);
    put(finding.fields, "lanes", port->lanes);
    put(finding.fields, "expected_gbps", expected->rate_gbps);
    findings.push_back(about_port(std::move(finding), *port, known_switch(input, *port)));
  }
}

}  // namespace stepmortem
