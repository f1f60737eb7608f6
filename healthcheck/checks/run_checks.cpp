#include "healthcheck/checks/run_checks.h"

#include "healthcheck/checks/recovery.h"

namespace stepmortem {
namespace {

// A check may leave out what an earlier one has reported.
constexpr Check kChecks[] = {check_adapters,   check_links,  check_never_active,  check_cards,
                             check_membership, check_roce,   check_port_settings, check_rates,
                             check_flapping,   check_errors, check_pcie,          check_orphans,
                             check_logs,       check_cables};

std::vector<std::string> find_unread(const CheckInput& input) {
  const Observation& seen = input.seen;
  std::vector<std::string> unread = seen.fabric.problems;
  if (!seen.orphans) unread.push_back(seen.orphans.error().message);
  for (const auto& adapter : seen.fabric.adapters) {
    if (adapter.reading == Reading::kFailed)
      unread.push_back(format("reading {} failed", adapter.name));
  }
  const auto expected = expected_ports(input);
  for (const auto& [adapter, port] : ports_in_use(input.config, seen.fabric)) {
    if (port->state == PortState::kUnknown &&
        (expected.empty() || expected.count(port_name(*port)) > 0)) {
      unread.push_back(format("the state of {} cannot be read", port_name(*port)));
    }
  }
  return unread;
}

void apply_severity(const CheckInput& input, Finding& finding) {
  const auto chosen = input.config.severities.find(finding.kind);
  if (chosen != input.config.severities.end() && !flag_at(finding.fields, "old") &&
      (chosen->second < finding.severity || may_be_raised(finding)))
    finding.severity = chosen->second;
  if (finding.severity != Severity::kFail) return;
  if (is_not_needed(finding) || is_about_optional_ports(input, finding))
    mark_as_not_needed(finding, kNotTheJobsFabric);
}

// Returns true if the fault could be a link that is still training after boot: its port or
// interface has not yet worked in this boot.
bool is_not_yet_up(const SavedState& saved, const Finding& finding) {
  const Kind& kind = finding.meaning();
  if (kind.name == kind::kNeverActive || kind.name == kind::kNeverAddressed) return true;
  if (kind.role != Role::kCause || finding.fault == FaultType::kLogged) return false;
  if (kind.scope == Scope::kRoceAddress) return saved.seen_addressed.count(finding.object) == 0;
  return (kind.scope == Scope::kPort || kind.scope == Scope::kIpoibGroup) &&
         saved.seen_well.count(finding.object) == 0;
}

Reason reason_for(const Finding& finding, const Snapshot& fabric) {
  Reason reason{finding.object, finding.fault, finding.detail};
  const Adapter* adapter = find_adapter(fabric, device_of(reason.object));
  if (adapter && !adapter->pci_address.empty() && pci_address_in(reason).empty())
    reason.detail += pci_tag(adapter->pci_address);
  return reason;
}

}  // namespace

CheckResult run_checks(const Config& config, const Observation& seen, const SavedState& saved) {
  const CheckInput input{config, seen, saved};
  CheckResult result;
  auto& findings = result.findings;
  for (const Check check : kChecks) check(input, findings);
  for (auto& finding : findings) apply_severity(input, finding);
  sort_by(
      findings, [](const Finding& one) { return one.severity; }, std::greater<>());

  result.unread = find_unread(input);
  result.notes = seen.logs.reading.notices;
  for (auto& note : find_unmonitored_interfaces(input)) result.notes.push_back(std::move(note));
  const Severity worst = findings.empty() ? Severity::kInfo : findings.front().severity;
  if (worst == Severity::kWarn) result.status = Status::kWarn;
  if (!result.unread.empty()) result.status = Status::kUnknown;
  if (worst == Severity::kFail) result.status = Status::kFail;
  return result;
}

DrainInput to_drain_input(const CheckResult& result, const CheckInput& input) {
  DrainInput drain_input;
  drain_input.observed_at = input.seen.at;
  drain_input.complete = result.unread.empty();
  drain_input.is_healthy = [input](const Reason& reason) { return shows_healthy(input, reason); };
  drain_input.awaited_proof = [input](const Reason& reason) {
    return awaited_proof(input, reason);
  };
  for (const auto& finding : result.findings) {
    if (finding.severity != Severity::kFail) continue;
    Fault& fault = drain_input.faults.emplace_back();
    fault.reason = reason_for(finding, input.seen.fabric);
    // No failover takes a link down.
    fault.fabric_wide = finding.blame == Blame::kFabric && finding.fault != FaultType::kNoUplink;
    fault.not_yet_up = is_not_yet_up(input.saved, finding);
    fault.at_once = kind_named(finding.kind).lasts == kUntilReboot;
    fault.last_event = clock_at(finding.fields, "last_uptime_us");
  }
  return drain_input;
}

}  // namespace stepmortem
