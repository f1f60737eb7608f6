#include "common/fabric/step_fabric.h"

#include "common/base/enum_names.h"
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

constexpr std::string_view kSnapshotTimeNames[] = {"before", "start", "end"};

Finding judge_counters(const Port& port, const Counters& rose) {
  std::vector<std::string> rises;
  for (const auto& [name, amount] : rose) rises.push_back(format("{} +{}", name, amount));
  // They count for the whole port, and a retry may be any peer's doing.
  Finding finding(kind::kPortErrors, Severity::kWarn, Blame::kUnknown,
                  format("{} errors: {}", port_name(port), join(rises, ", ")),
                  "The counters are the port's, not the job's; see whether they keep rising.");
  finding.fields["rose"] = rose;
  return about_port(std::move(finding), port, std::nullopt);
}

std::optional<Finding> judge_port_that_was_active(const Port& before, const Snapshot& after) {
  if (const Port* port = find_port(after, port_name(before))) return judge_link(*port, before.peer);
  if (find_adapter(after, before.device) || !after.problems.empty()) return std::nullopt;
  return missing_port(before, before.peer);
}

void judge_end(const Snapshot& before, bool is_fresh, const Snapshot& after, StepFabric& fabric) {
  const auto add = [&](std::optional<Finding> finding, bool was_well) {
    if (!finding) return;
    finding->fields["during_step"] = was_well && is_fresh;
    fabric.findings.push_back(std::move(*finding));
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
    if (!earlier || !is_fresh) continue;
    for (const auto& port : adapter.ports) {
      for (const auto& same : earlier->ports) {
        if (same.number != port.number || same.counters.empty() || port.counters.empty()) continue;
        const auto& changes = fabric.changes[port_name(port)] =
            compare_counters(same.counters, port.counters);
        if (!changes.rose.empty()) add(judge_counters(port, changes.rose), true);
      }
    }
  }
  for (const auto& interface : after.interfaces) {
    const IpoibInterface* earlier = find_interface(before, interface.name);
    add(judge_membership(interface, after), earlier && is_seen_joined(*earlier));
  }
}

}  // namespace

StepFabric compare_snapshots(StepSnapshots snapshots) {
  StepFabric fabric;
  auto last = snapshots.extract(std::prev(snapshots.end()));
  fabric.latest_at = last.key();
  fabric.latest = std::move(last.mapped());
  if (fabric.latest_at == SnapshotTime::kEnd) {
    const bool is_fresh = snapshots.count(SnapshotTime::kStart) > 0;
    judge_end(snapshots[is_fresh ? SnapshotTime::kStart : SnapshotTime::kBefore], is_fresh,
              fabric.latest, fabric);
  }
  for (auto& adapter : fabric.latest.adapters) {
    for (auto& port : adapter.ports) {
      port.counters.clear();
      if (port.peer) port.peer->counters.clear();
    }
  }
  return fabric;
}

std::string_view name_of(SnapshotTime time) {
  return enum_name(kSnapshotTimeNames, time);
}

SnapshotTime snapshot_time_named(std::string_view name) {
  return name == "end"     ? SnapshotTime::kEnd
         : name == "start" ? SnapshotTime::kStart
                           : SnapshotTime::kBefore;
}

}  // namespace stepmortem
