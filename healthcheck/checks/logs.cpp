
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// The driver names an adapter by its PCI address, which is remembered for one that has vanished.
std::string adapter_named(const Evidence& evidence, const std::string& device) {
  if (device.empty()) return "";
  for (const auto& adapter : evidence.seen.fabric.adapters) {
    if (adapter.name == device || adapter.pci_address == device) return adapter.name;
  }
  for (const auto& [port, learned] : evidence.memory.ports) {
    auto name = device_of(port);
    if (name == device || learned.pci_address == device) return name;
  }
  return "";
}

// Of every adapter if the log does not show which one is meant.
std::vector<std::string> expected_ports_of(const Evidence& evidence, const std::string& adapter) {
  std::vector<std::string> ports;
  for (const auto& port : expected_ports(evidence)) {
    if (adapter.empty() || starts_with(port, adapter + ":")) ports.push_back(port);
  }
  return ports;
}

bool has_recovered(const Evidence& evidence, const Finding& fatal) {
  const auto ports = expected_ports_of(evidence, text_at(fatal.fields, "adapter"));
  return evidence.seen.logs.were_read && all_of(ports, [&](const std::string& name) {
           const Port* port = find_port(evidence.seen.fabric, name);
           return port && port->state == PortState::kActive;
         });
}

// The same drivers run Ethernet cards, whose failure the RDMA ports do not share.
bool is_adapter_in_use(const Evidence& evidence, const std::string& adapter) {
  const auto& adapters = evidence.seen.fabric.adapters;
  const auto has_address = [](const Adapter& one) { return !one.pci_address.empty(); };
  if (adapter.empty() && all_of(adapters, has_address)) return false;
  return !expected_ports_of(evidence, adapter).empty();
}

Finding as_fatal_error(const Evidence& evidence, Finding finding) {
  const auto adapter = adapter_named(evidence, text_at(finding.fields, "device"));
  finding.object = adapter.empty() ? kSomeAdapter : adapter;
  finding.fault = FaultType::kFatal;
  put(finding.fields, "adapter", adapter);
  if (!is_adapter_in_use(evidence, adapter)) finding.severity = Severity::kWarn;
  return finding;
}

// The reason names the boot, so that a node without stored state still knows when it is over.
Finding as_lbug(const Evidence& evidence, Finding finding) {
  finding.object = "Lustre";
  finding.fault = FaultType::kLbug;
  finding.detail.insert(0, boot_mark(evidence.seen.logs.reading.cursor.boot) + "; ");
  return finding;
}

Finding as_evidence(Finding finding, Severity most, std::string_view when) {
  finding.severity = std::min(finding.severity, most);
  finding.object = finding.kind;
  finding.fault = FaultType::kLogged;
  finding.detail.insert(0, when);
  return finding;
}

// What a user's program does to itself is the job's business, and no state of the node.
bool is_about_the_node(const Finding& finding) {
  return finding.blame != Blame::kApplication;
}

bool is_grave(const Finding& finding) {
  return drains_on_kernels_word(finding.kind) && finding.severity == Severity::kFail;
}

// A GPU that has failed stays so, though its driver says it only once.
bool lasts_until_reboot(const Finding& finding) {
  const Kind& kind = kind_named(finding.kind);
  return kind.drains == Drains::kIfConclusive && kind.lasts == kUntilReboot &&
         may_be_raised(finding);
}

// It only warns if Severity= did not ask for a drain when it was logged, or if that was before the
// first check: the GPU may have been reset since, with no word to us.
Finding as_lasting_fault(const Evidence& evidence, const Finding& finding, bool is_new) {
  Finding fault = as_evidence(finding, Severity::kWarn,
                              boot_mark(evidence.seen.logs.reading.cursor.boot) + "; ");
  const auto chosen = evidence.config.severities.find(finding.kind);
  if (!is_new || chosen == evidence.config.severities.end() || chosen->second != Severity::kFail)
    fault.fields.erase("conclusive");
  return fault;
}

// One fault is reported once, however many lines and witnesses tell of it.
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

std::vector<OpenFault> open_log_faults(const Evidence& evidence) {
  const SeenLogs& logs = evidence.seen.logs;
  std::vector<OpenFault> faults;
  for (OpenFault fault : logs.open_faults) {
    const bool is_over =
        fault.meaning().lasts == kUntilReboot ? !logs.is_same_boot : has_recovered(evidence, fault);
    // Severity= may have changed since it was stored.
    if (fault.fault == FaultType::kLogged) fault.severity = Severity::kWarn;
    if (!is_over) add_fault(std::move(fault), faults);
  }
  for (const auto& finding : logs.reading.earlier) {
    if (lasts_until_reboot(finding)) add_fault(as_lasting_fault(evidence, finding, false), faults);
  }
  for (const auto* source : {&logs.reading.findings, &logs.lustre}) {
    for (const auto& finding : *source) {
      if (lasts_until_reboot(finding)) add_fault(as_lasting_fault(evidence, finding, true), faults);
      if (!is_grave(finding)) continue;
      add_fault(finding.kind == kind::kLustreLbug ? as_lbug(evidence, finding)
                                                  : as_fatal_error(evidence, finding),
                faults);
    }
  }
  return faults;
}

void check_logs(const Evidence& evidence, std::vector<Finding>& findings) {
  const SeenLogs& logs = evidence.seen.logs;
  for (auto& fault : open_log_faults(evidence)) findings.push_back(std::move(fault));
  for (const auto* source : {&logs.reading.findings, &logs.lustre}) {
    for (const auto& finding : *source) {
      if (!is_grave(finding) && !lasts_until_reboot(finding) && is_about_the_node(finding))
        findings.push_back(as_evidence(finding, Severity::kWarn, ""));
    }
  }
  for (const auto& finding : logs.reading.earlier) {
    if (finding.severity != Severity::kFail || !is_about_the_node(finding) ||
        lasts_until_reboot(finding))
      continue;
    findings.push_back(as_evidence(finding, Severity::kInfo, "before the first check, "));
    findings.back().fields["old"] = true;
  }
}

}  // namespace stepmortem
