#include "common/fabric/step_fabric.h"

#include "common/config/counter_names.h"
#include "common/fabric/faults.h"

namespace stepmortem {
namespace {

template <typename Names>
std::int64_t sum_of(const Counters& rose, const Names& names) {
  std::int64_t sum = 0;
  for (const auto& [name, amount] : rose) sum += has(names, name) ? amount : 0;
  return sum;
}

// A connection gives up after its first try and seven more. Fewer time-outs broke none.
bool may_have_run_out_of_retries(const Counters& rose) {
  constexpr std::int64_t kMostRetries = 7;
  return sum_of(rose, kTimeoutCounters) >= kMostRetries || sum_of(rose, kGiveUpCounters) > 0;
}

// The link dropped, or had far more errors than the 120 an hour that InfiniBand allows for.
bool shows_link_trouble(const Counters& rose, Duration elapsed) {
  constexpr std::int64_t kStormPerHour = 1000;
  const auto errors =
      sum_of(rose, kLinkErrorCounters) + sum_of(rose, std::array{kCrcErrors, kIcrcErrors});
  return sum_of(rose, std::array{kLinkDowned, kCarrierDowns}) > 0 ||
         errors >= kStormPerHour * (1 + elapsed / std::chrono::hours(1));
}

Finding judge_switch_counters(const Port& port, const Counters& rose, Duration elapsed) {
  Finding finding(kind::kPortErrors, port_name(port), FaultType::kErrors,
                  format("at the switch end, {}, {}", describe(*port.peer), describe_rises(rose)),
                  "Clean, reseat or replace the node's cable if the errors go on.");
  finding.fields["end"] = "switch";
  finding.fields["rose"] = rose;
  if (shows_link_trouble(rose, elapsed)) finding.fields["link_trouble"] = true;
  return about_port(std::move(finding), port, port.peer);
}

// A busy switch is silent too, so this blames nobody.
Finding silent_switch(const Port& port) {
  Finding finding(kind::kMadTimeout,
                  format("{} answered on {} as the step began, and not as it ended",
                         switch_name(*port.peer), port_name(port)),
                  "If the switch stays silent, check the node's cable.");
  finding.blame = Blame::kUnknown;
  return about_port(std::move(finding), port, port.peer);
}

std::optional<Finding> judge_fall_of_rate(const Port& before, const Port& after) {
  if (after.state != PortState::kActive || !after.rate_gbps || is_bond(after) ||
      after.rate_gbps >= before.rate_gbps) {
    return std::nullopt;
  }
  Finding finding(kind::kPortDegraded, port_name(after), FaultType::kDegraded,
                  format("it fell from {:g} to {:g} Gb/s{}", *before.rate_gbps, *after.rate_gbps,
                         after.lanes ? format(" ({}X)", *after.lanes) : ""),
                  "Reseat or replace the cable.");
  // A link has to train again to change its rate, and loses packets meanwhile.
  finding.fields["link_trouble"] = true;
  return about_port(std::move(finding), after, after.peer);
}

Finding judge_counters(const Port& port, const Counters& rose, Duration elapsed) {
  Finding finding(kind::kPortErrors, port_name(port), FaultType::kErrors, describe_rises(rose),
                  "The counters are the port's, not the job's; see whether they keep rising.");
  // The counters cover the whole port, and any peer may have caused a retry.
  finding.blame = Blame::kUnknown;
  finding.fields["rose"] = rose;
  if (may_have_run_out_of_retries(rose)) finding.fields["timed_out"] = true;
  if (shows_link_trouble(rose, elapsed)) finding.fields["link_trouble"] = true;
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
        if (same.number != port.number) continue;
        judge_own_end(same, port);
        judge_switch_end(same, port);
        add(judge_fall_of_rate(same, port), true);
      }
    }
  }

  Duration elapsed() const { return std::max(after_.uptime - before_.uptime, Duration()); }

  void judge_own_end(const Port& before, const Port& port) {
    if (before.counters.empty() || port.counters.empty()) return;
    auto& changes = fabric_.changes[port_name(port)] = compare_ports(before, port);
    for (const auto counter : kCongestionCounters) {
      if (auto rise = changes.rose.extract(std::string(counter)))
        fabric_.congestion[port_name(port)].insert(std::move(rise));
    }
    if (!changes.rose.empty()) add(judge_counters(port, changes.rose, elapsed()), true);
  }

  void judge_switch_end(const Port& before, const Port& port) {
    if (!same_switch_port(before.peer, port.peer) || before.peer->counters.empty()) return;
    Counters link_errors = port.peer->counters;
    erase_if(link_errors, [](const auto& one) { return !has(kLinkErrorCounters, one.first); });
    if (link_errors.empty()) return add(silent_switch(port), true);
    const auto& changes = fabric_.switch_changes[port_name(port)] =
        compare_counters(before.peer->counters, link_errors);
    if (!changes.rose.empty()) add(judge_switch_counters(port, changes.rose, elapsed()), true);
  }

  void judge_interface(IpoibInterface interface) {
    // A denial that was only remembered may be from a failover, after which all nodes rejoined.
    if (after_.administrator_asked < after_.uptime && after_.administrator_asked &&
        interface.administrator != Administrator::kMember) {
      interface.administrator = Administrator::kUnavailable;
    }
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
