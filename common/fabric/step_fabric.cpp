#include "common/fabric/step_fabric.h"

#include "common/config/counter_names.h"
#include "common/fabric/faults.h"

namespace stepmortem {
namespace {

Finding judge_counters(const Port& port, const Counters& rose) {
  std::vector<std::string> rises;
  for (const auto& [name, amount] : rose) rises.push_back(format("{} +{}", name, amount));
  Finding finding(kind::kPortErrors, port_name(port), FaultType::kErrors, join(rises, ", "),
                  "The counters are the port's, not the job's; see whether they keep rising.");
  // The counters cover the whole port, and any peer may have caused a retry.
  finding.blame = Blame::kUnknown;
  finding.fields["rose"] = rose;
  return about_port(std::move(finding), port, std::nullopt);
}

std::optional<Finding> judge_port_that_was_active(const Port& before, const Snapshot& after) {
  if (const Port* port = find_port(after, port_name(before))) return judge_link(*port, before.peer);
  if (find_adapter(after, before.device) || !after.problems.empty()) return std::nullopt;
  return missing_port(before, before.peer);
}

// A leg's counters get its name as a prefix, as in "ens1f0 rx_crc_errors".
Counters counters_with_legs(const Port& port) {
  Counters counters = port.counters;
  for (const auto& leg : port.ethernet->legs) {
    for (const auto& [name, value] : leg.counters)
      counters[format("{} {}", leg.name, name)] = value;
  }
  return counters;
}

CounterChanges compare_ports(const Port& before, const Port& after) {
  return is_bond(before) && is_bond(after)
             ? compare_counters(counters_with_legs(before), counters_with_legs(after))
             : compare_counters(before.counters, after.counters);
}

bool has_active_infiniband(const Snapshot& snapshot) {
  return any_of(all_ports(snapshot), [](const Port* port) {
    return port->link_layer == kInfiniBand && port->state == PortState::kActive;
  });
}

// Compares the snapshot at a step's end with an earlier one.
class SnapshotComparison {
 public:
  // `is_fresh` says that `before` was taken at the step's start.
  SnapshotComparison(const Snapshot& before, bool is_fresh, StepFabric& fabric)
      : before_(before), after_(fabric.latest), is_fresh_(is_fresh), fabric_(fabric) {}

  void judge() {
    for (const Port* port : all_ports(before_)) {
      if (port->state == PortState::kActive) judge_active_port(*port);
    }
    for (const auto& adapter : after_.adapters) {
      const Adapter* earlier = find_adapter(before_, adapter.name);
      if (adapter.reading == Reading::kHung)
        add(hung_adapter(adapter), earlier && earlier->reading == Reading::kDone);
      if (earlier && is_fresh_) judge_counters_of(*earlier, adapter);
    }
    for (const auto& interface : after_.interfaces) judge_interface(interface);
  }

 private:
  void add(std::optional<Finding> finding, bool was_healthy) {
    if (!finding) return;
    finding->fields["during_step"] = was_healthy && is_fresh_;
    fabric_.findings.push_back(std::move(*finding));
  }

  void judge_active_port(const Port& before) {
    auto fault = judge_port_that_was_active(before, after_);
    const bool is_ethernet = before.link_layer == kEthernet;
    const Port* after = is_ethernet ? find_port(after_, port_name(before)) : nullptr;
    if (!fault && after && before.ethernet && before.ethernet->has_address == true)
      fault = judge_address(*after);
    const bool has_standby = before.ethernet && before.ethernet->has_standby;
    if (fault && is_ethernet && (has_standby || has_active_infiniband(before_)))
      mark_as_not_needed(*fault, kNotTheJobsFabric);
    add(std::move(fault), true);
    if (!after) return;
    for (auto& finding : judge_bond_legs(*after))
      add(std::move(finding), judge_bond_legs(before).empty());
  }

  void judge_counters_of(const Adapter& before, const Adapter& after) {
    for (const auto& port : after.ports) {
      for (const auto& same : before.ports) {
        if (same.number != port.number || same.counters.empty() || port.counters.empty()) continue;
        auto& changes = fabric_.changes[port_name(port)] = compare_ports(same, port);
        for (const auto counter : kCongestionCounters) {
          if (auto rise = changes.rose.extract(std::string(counter)))
            fabric_.congestion[port_name(port)].insert(std::move(rise));
        }
        if (!changes.rose.empty()) add(judge_counters(port, changes.rose), true);
      }
    }
  }

  void judge_interface(const IpoibInterface& interface) {
    const IpoibInterface* earlier = find_interface(before_, interface.name);
    const bool was_joined = earlier && is_seen_joined(*earlier);
    auto finding = judge_membership(interface, after_, {was_joined});
    // Otherwise every job on a node with an unused interface would count as troubled.
    if (finding && is_not_needed(*finding) && interface.has_address == false) return;
    add(std::move(finding), was_joined);
  }

  const Snapshot& before_;
  const Snapshot& after_;
  const bool is_fresh_;
  StepFabric& fabric_;
};

}  // namespace

StepFabric compare_snapshots(StepSnapshots snapshots) {
  StepFabric fabric;
  auto last = snapshots.extract(std::prev(snapshots.end()));
  fabric.latest_at = last.key();
  fabric.latest = std::move(last.mapped());
  const bool is_fresh = snapshots.count(SnapshotTime::kStart) > 0;
  const Snapshot& before = fabric.latest_at != SnapshotTime::kEnd
                               ? fabric.latest
                               : snapshots[is_fresh ? SnapshotTime::kStart : SnapshotTime::kBefore];
  if (fabric.latest_at == SnapshotTime::kEnd) SnapshotComparison(before, is_fresh, fabric).judge();
  fabric.port_use = compare_port_use(before, fabric.latest, is_fresh);
  for (Port* port : all_ports(fabric.latest)) {
    port->counters.clear();
    if (port->peer) port->peer->counters.clear();
    if (!port->ethernet) continue;
    for (auto& leg : port->ethernet->legs) leg.counters.clear();
  }
  return fabric;
}

}  // namespace stepmortem
