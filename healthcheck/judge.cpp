#include "healthcheck/judge.h"

#include <algorithm>

#include "common/base/enum_names.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

constexpr std::string_view kStatusNames[] = {"ok", "warn", "fail", "unknown"};

constexpr Check kChecks[] = {check_adapters, check_links,    check_membership,
                             check_rates,    check_flapping, check_errors,
                             check_pcie,     check_orphans,  check_logs};

// What a link that is still training after boot looks like.
constexpr std::string_view kNotUpKinds[] = {kind::kPortDown, kind::kPortMissing, kind::kPortNoSm,
                                            kind::kNotJoined, kind::kNoGroup};

std::vector<std::string> find_unread(const Evidence& evidence) {
  const Observation& seen = evidence.seen;
  std::vector<std::string> unread = seen.fabric.problems;
  if (!seen.orphans) unread.push_back(seen.orphans.error().message);
  for (const auto& adapter : seen.fabric.adapters) {
    if (adapter.reading == Reading::kFailed)
      unread.push_back(format("reading {} failed", adapter.name));
  }
  const auto expected = expected_ports(evidence);
  for (const auto& [adapter, port] : ports_in_use(evidence.config, seen.fabric)) {
    if (port->state == PortState::kUnknown &&
        (expected.empty() || expected.count(port_name(*port)) > 0)) {
      unread.push_back(format("the state of {} cannot be read", port_name(*port)));
    }
  }
  return unread;
}

// The witness that denied membership must now affirm it, or a better one must.
bool shows_joined(const IpoibInterface& interface, const Reason& reason) {
  if (!is_seen_joined(interface)) return false;
  if (interface.administrator == Administrator::kMember) return true;
  if (contains(reason.detail, kDeniedByCarrier)) return interface.carrier == true;
  if (contains(reason.detail, kDeniedByDriver)) return interface.in_driver_table == true;
  return reason.fault == "no group" && interface.administrator != Administrator::kSilent;
}

bool has_active_port(const Adapter& adapter) {
  return std::any_of(adapter.ports.begin(), adapter.ports.end(),
                     [](const Port& port) { return port.state == PortState::kActive; });
}

// The name is "adapter" where the log did not show which one had failed.
bool answers_with_a_link(const Snapshot& fabric, const std::string& name) {
  return std::any_of(fabric.adapters.begin(), fabric.adapters.end(), [&](const Adapter& adapter) {
    return (name == adapter.name || name == "adapter") && has_active_port(adapter);
  });
}

// Whether `seen` shows that what a drain's reason names is well.
bool shows_well(const Observation& seen, const Reason& reason) {
  const std::string& fault = reason.fault;
  if (fault == "orphaned") return seen.orphans && seen.orphans->empty();
  if (fault == "logged") return seen.logs.were_read;
  if (fault == "LBUG") return seen.logs.were_read && !contains(reason.detail, boot_mark(seen));
  if (fault == "fatal")
    return seen.logs.were_read && answers_with_a_link(seen.fabric, reason.object);
  if (fault == "not joined" || fault == "no group" || fault == "SM silent") {
    const IpoibInterface* interface = find_interface(seen.fabric, reason.object);
    const Port* port =
        interface ? find_port(seen.fabric, port_name(interface->device, interface->port)) : nullptr;
    return port && port->state == PortState::kActive && shows_joined(*interface, reason);
  }
  if (const Adapter* adapter = find_adapter(seen.fabric, reason.object)) {
    return (fault == "hung" && has_active_port(*adapter)) ||
           (fault == "PCIe slow" && adapter->pcie);
  }
  const Port* port = find_port(seen.fabric, reason.object);
  if (!port || port->state != PortState::kActive) return false;
  if (fault == "degraded") return port->rate_gbps.has_value();
  if (fault == "errors") return !port->counters.empty();
  // A fault that a later version named is not one that this version can see cleared.
  return fault == "down" || fault == "missing" || fault == "no SM" || fault == "flapping";
}

}  // namespace

std::string_view name_of(Status status) {
  return enum_name(kStatusNames, status);
}

Judgement judge(const Config& config, const Observation& seen, const Memory& memory) {
  const Evidence evidence{config, seen, memory};
  Judgement judgement;
  auto& findings = judgement.findings;
  for (const Check check : kChecks) check(evidence, findings);
  for (auto& finding : findings) {
    const auto chosen = config.severities.find(finding.kind);
    if (chosen == config.severities.end() || flag_at(finding.fields, "old")) continue;
    finding.severity = chosen->second;
  }
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });

  judgement.unread = find_unread(evidence);
  const Severity worst = findings.empty() ? Severity::kInfo : findings.front().severity;
  if (worst == Severity::kWarn) judgement.status = Status::kWarn;
  if (!judgement.unread.empty()) judgement.status = Status::kUnknown;
  if (worst == Severity::kFail) judgement.status = Status::kFail;
  return judgement;
}

Assessment assess(const Judgement& judgement, const Observation& seen, const Memory& memory) {
  Assessment assessment;
  assessment.observed_at = seen.at;
  assessment.complete = judgement.unread.empty();
  assessment.is_well = [&seen](const Reason& reason) { return shows_well(seen, reason); };
  for (const auto& finding : judgement.findings) {
    if (finding.severity != Severity::kFail) continue;
    Fault& fault = assessment.faults.emplace_back();
    fault.reason = reason_from_summary(finding.summary);
    fault.fabric_wide = finding.blame == Blame::kFabric;
    fault.not_yet_up =
        std::count(std::begin(kNotUpKinds), std::end(kNotUpKinds), finding.kind) > 0 &&
        memory.seen_well.count(fault.reason.object) == 0;
    fault.at_once = finding.kind == kind::kLustreLbug;
    fault.last_event = clock_at(finding.fields, "last_uptime_us");
  }
  return assessment;
}

}  // namespace stepmortem
