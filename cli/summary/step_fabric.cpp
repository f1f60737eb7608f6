#include "cli/summary/step_fabric.h"

#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

std::optional<Finding> judge_counters(const NodeStep& part, const Port& port) {
  const auto changes = counter_changes(part, port);
  if (!changes || changes->rose.empty()) return std::nullopt;
  std::vector<std::string> rises;
  for (const auto& [name, amount] : changes->rose) rises.push_back(format("{} +{}", name, amount));
  // They count for the whole port, and a retry may be any peer's doing.
  Finding finding(kind::kPortErrors, Severity::kWarn, Blame::kUnknown,
                  format("{} errors: {}", port_name(port), join(rises, ", ")),
                  "The counters are the port's, not the job's; see whether they keep rising.");
  finding.fields["rose"] = changes->rose;
  return about_port(std::move(finding), port, std::nullopt);
}

std::optional<Finding> judge_port_that_was_active(const Port& before, const Snapshot& after) {
  if (const Port* port = find_port(after, port_name(before))) return judge_link(*port, before.peer);
  if (find_adapter(after, before.device) || !after.problems.empty()) return std::nullopt;
  return missing_port(before, before.peer);
}

}  // namespace

const Snapshot* latest_snapshot(const NodeStep& part) {
  return part.at_end ? &*part.at_end : part.at_start ? &*part.at_start : nullptr;
}

std::optional<CounterChanges> counter_changes(const NodeStep& part, const Port& port) {
  // Against an older snapshot, errors from before the step would count as the step's.
  if (!part.start_snapshot_is_fresh || !part.at_end) return std::nullopt;
  const Port* before = find_port(*part.at_start, port_name(port));
  if (!before || before->counters.empty() || port.counters.empty()) return std::nullopt;
  return compare_counters(before->counters, port.counters);
}

std::vector<Finding> judge_step_fabric(const NodeStep& part) {
  std::vector<Finding> findings;
  if (!part.at_end) return findings;
  const Snapshot& after = *part.at_end;
  const Snapshot none;
  const Snapshot& before = part.at_start ? *part.at_start : none;
  const auto add = [&](std::optional<Finding> finding, bool was_well) {
    if (!finding) return;
    finding->fields["during_step"] = was_well && part.start_snapshot_is_fresh;
    findings.push_back(std::move(*finding));
  };

  for (const auto& adapter : before.adapters) {
    for (const auto& port : adapter.ports) {
      if (port.state == PortState::kActive) add(judge_port_that_was_active(port, after), true);
    }
  }
  for (const auto& adapter : after.adapters) {
    const Adapter* earlier = find_adapter(before, adapter.name);
    if (adapter.reading == Reading::kHung) {
      add(hung_adapter(adapter), earlier && earlier->reading == Reading::kDone);
    }
    for (const auto& port : adapter.ports) add(judge_counters(part, port), true);
  }
  for (const auto& interface : after.interfaces) {
    const IpoibInterface* earlier = find_interface(before, interface.name);
    add(judge_membership(interface, after), earlier && is_seen_joined(*earlier));
  }
  return findings;
}

}  // namespace stepmortem
