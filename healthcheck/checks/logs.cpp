// Turns the messages in the node's logs into findings, and keeps a fault open until it is over.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// The driver names an adapter by its PCI address, which is remembered for one that has vanished.
std::string adapter_named(const CheckInput& input, const std::string& device) {
  if (device.empty()) return "";
  for (const auto& adapter : input.seen.fabric.adapters) {
    if (adapter.name == device || adapter.pci_address == device) return adapter.name;
  }
  for (const auto& [port, learned] : input.saved.ports) {
    auto name = device_of(port);
    if (name == device || learned.pci_address == device) return name;
  }
  return "";
}

// Returns the expected ports of all adapters if `adapter` is empty, as it is when the log does not
// show which one is meant.
std::vector<std::string> expected_ports_of(const CheckInput& input, const std::string& adapter) {
  std::vector<std::string> ports;
  for (const auto& port : expected_ports(input)) {
    if (adapter.empty() || starts_with(port, adapter + ":")) ports.push_back(port);
  }
  return ports;
}

bool has_recovered(const CheckInput& input, const Finding& fatal) {
  const auto ports = expected_ports_of(input, text_at(fatal.fields, "adapter"));
  return input.seen.logs.were_read && all_of(ports, [&](const std::string& name) {
           const Port* port = find_port(input.seen.fabric, name);
           return port && port->state == PortState::kActive;
         });
}

// The same drivers run Ethernet cards, whose failure the RDMA ports do not share.
bool is_adapter_in_use(const CheckInput& input, const std::string& adapter) {
  const auto& adapters = input.seen.fabric.adapters;
  const auto has_address = [](const Adapter& one) { return !one.pci_address.empty(); };
  if (adapter.empty() && all_of(adapters, has_address)) return false;
  return !expected_ports_of(input, adapter).empty();
}

Finding as_fatal_error(const CheckInput& input, Finding finding) {
  const auto adapter = adapter_named(input, text_at(finding.fields, "device"));
  finding.object = adapter.empty() ? kSomeAdapter : adapter;
  finding.fault = FaultType::kFatal;
  put(finding.fields, "adapter", adapter);
  if (!is_adapter_in_use(input, adapter)) finding.severity = Severity::kWarn;
  return finding;
}

// The reason names the boot, so that a node without stored state still knows when it is over.
Finding as_lbug(const CheckInput& input, Finding finding) {
  finding.object = "Lustre";
  finding.fault = FaultType::kLbug;
  finding.detail.insert(0, boot_tag(input.seen.logs.reading.cursor.boot) + "; ");
  return finding;
}

Finding as_logged_fault(Finding finding, Severity most, std::string_view when) {
  finding.severity = std::min(finding.severity, most);
  finding.object = finding.kind;
  finding.fault = FaultType::kLogged;
  finding.detail.insert(0, when);
  return finding;
}

// What a user's program does to itself says nothing about the node's health.
bool is_about_the_node(const Finding& finding) {
  return finding.blame != Blame::kApplication;
}

bool drains_by_default(const Finding& finding) {
  return drains_on_kernel_line(finding.kind) && finding.severity == Severity::kFail;
}

// A GPU that has failed stays broken, although its driver logs the fault only once.
bool lasts_until_reboot(const Finding& finding) {
  const Kind& kind = kind_named(finding.kind);
  return kind.drains == Drains::kIfConclusive && kind.lasts == kUntilReboot &&
         may_be_raised(finding);
}

// Such a fault may drain only if Severity= asked for that when it was logged. One that was logged
// before the first check only warns, because the GPU may have been reset since and we would not
// know.
Finding as_lasting_fault(const CheckInput& input, const Finding& finding, bool is_new) {
  Finding fault = as_logged_fault(finding, Severity::kWarn,
                                  boot_tag(input.seen.logs.reading.cursor.boot) + "; ");
  const auto chosen = input.config.severities.find(finding.kind);
  if (!is_new || chosen == input.config.severities.end() || chosen->second != Severity::kFail)
    fault.fields.erase("conclusive");
  return fault;
}

// Each fault is reported once, however many lines and logs mention it.
void add_fault(Finding fault, std::vector<OpenFault>& faults) {
  OpenFault* same = first_of(faults, [&](const Finding& other) {
    return other.kind == fault.kind &&
           text_at(other.fields, "adapter") == text_at(fault.fields, "adapter");
  });
  if (!same) {
    faults.push_back({std::move(fault)});
  } else if (may_be_raised(fault) && !may_be_raised(*same)) {
    *same = {std::move(fault)};
  }
}

}  // namespace

bool may_be_raised(const Finding& finding) {
  return !finding.fields.contains("overruled_by") &&
         (kind_named(finding.kind).drains != Drains::kIfConclusive ||
          finding.fields.contains("conclusive"));
}

std::vector<OpenFault> open_log_faults(const CheckInput& input) {
  const SeenLogs& logs = input.seen.logs;
  std::vector<OpenFault> faults;
  for (OpenFault fault : logs.open_faults) {
    const bool is_over =
        fault.meaning().lasts == kUntilReboot ? !logs.is_same_boot : has_recovered(input, fault);
    // Severity= may have changed since it was stored.
    if (fault.fault == FaultType::kLogged) fault.severity = Severity::kWarn;
    if (!is_over) add_fault(std::move(fault), faults);
  }
  for (const auto& finding : logs.reading.earlier) {
    if (lasts_until_reboot(finding)) add_fault(as_lasting_fault(input, finding, false), faults);
  }
  for (const auto* source : {&logs.reading.findings, &logs.lustre}) {
    for (const auto& finding : *source) {
      if (lasts_until_reboot(finding)) add_fault(as_lasting_fault(input, finding, true), faults);
      if (!drains_by_default(finding)) continue;
      add_fault(finding.kind == kind::kLustreLbug ? as_lbug(input, finding)
                                                  : as_fatal_error(input, finding),
                faults);
    }
  }
  return faults;
}

void check_logs(const CheckInput& input, std::vector<Finding>& findings) {
  const SeenLogs& logs = input.seen.logs;
  for (auto& fault : open_log_faults(input)) findings.push_back(std::move(fault));
  for (const auto* source : {&logs.reading.findings, &logs.lustre}) {
    for (const auto& finding : *source) {
      if (!drains_by_default(finding) && !lasts_until_reboot(finding) && is_about_the_node(finding))
        findings.push_back(as_logged_fault(finding, Severity::kWarn, ""));
    }
  }
  for (const auto& finding : logs.reading.earlier) {
    if (finding.severity != Severity::kFail || !is_about_the_node(finding) ||
        lasts_until_reboot(finding))
      continue;
    findings.push_back(as_logged_fault(finding, Severity::kInfo, "before the first check, "));
    findings.back().fields["old"] = true;
  }
}

}  // namespace stepmortem
