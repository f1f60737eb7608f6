#include "common/fabric/faults.h"

#include "common/fabric/gid.h"

namespace stepmortem {
namespace {

constexpr const char* kCheckSubnetManager =
    "Run sminfo, and see whether other nodes report the same; restart or fail over the subnet "
    "manager.";

// Omni-Path has a manager and tools of its own.
const char* manager_advice(const Port& port) {
  return is_omni_path(port) ? "Run opainfo, and see whether other nodes report the same; check "
                              "that the fabric manager, opafm, is running."
                            : kCheckSubnetManager;
}

std::string last_seen_on(const std::optional<SwitchPort>& peer) {
  return peer ? format("; was on {}", describe(*peer)) : "";
}

std::string partition_text(const IpoibInterface& interface) {
  const auto group = parse_gid(interface.group);
  return group ? format("{:#06x}", partition_of(*group)) : "unknown";
}

// Returns why the administrator must refuse the join, if the MTU or the rate shows it.
std::string obstacle(const IpoibInterface& interface, const Port& port) {
  if (port.max_mtu && interface.group_mtu > port.max_mtu) {
    return format("; the group's MTU is {} and the port's at most {}", *interface.group_mtu,
                  *port.max_mtu);
  }
  if (port.rate_gbps && interface.group_rate_gbps > port.rate_gbps) {
    return format("; the group's rate is {:g} Gb/s and the port's {:g}", *interface.group_rate_gbps,
                  *port.rate_gbps);
  }
  return "";
}

Finding not_joined(const IpoibInterface& interface, const Port& port, MembershipSource source,
                   const std::string& more, std::string next) {
  return {kind::kNotJoined, interface.name, FaultType::kNotJoined,
          format("{} is ACTIVE but {}{}", port_name(port), name_of(source), more), std::move(next)};
}

Finding unjoined_by_driver(const IpoibInterface& interface, const Port& port) {
  const auto source =
      interface.carrier == false ? MembershipSource::kCarrier : MembershipSource::kDriver;
  // Without an answer from the administrator, this is what a failover looks like on every node.
  if (interface.administrator == Administrator::kSilent) {
    return not_joined(interface, port, source, ", and the subnet administrator is silent",
                      manager_advice(port));
  }
  if (interface.administrator == Administrator::kUnavailable) {
    return not_joined(interface, port, source, "; the subnet administrator's view is unavailable",
                      manager_advice(port));
  }
  const auto cause = obstacle(interface, port);
  Finding finding = cause.empty()
                        ? not_joined(interface, port, source, ", though the group exists",
                                     format("Look for \"multicast join failed\" in dmesg; take {} "
                                            "down and up, so that it joins again.",
                                            interface.name))
                        : not_joined(interface, port, source, cause,
                                     "Restore the link's width and speed, or lower the group's "
                                     "mtu= or rate= in the subnet manager's partitions.");
  finding.blame = Blame::kNode;
  return finding;
}

std::optional<Finding> judge_sources(const IpoibInterface& interface, const Port& port,
                                     InterfaceHistory history) {
  if (interface.administrator == Administrator::kNoGroup) {
    return Finding(
        kind::kNoGroup, interface.name, FaultType::kNoGroup,
        format("the subnet administrator has no broadcast group for P_Key {} that {} may see",
               partition_text(interface), port_name(port)),
        "Check that the subnet manager's partitions give this P_Key the ipoib flag "
        "and list this port.");
  }
  if (interface.carrier == false || interface.in_driver_table == false)
    return unjoined_by_driver(interface, port);
  if (interface.administrator == Administrator::kNotMember) {
    return not_joined(
        interface, port, MembershipSource::kAdministrator, " in the broadcast group",
        format("Take {} down and up, so that it joins again; see whether the subnet manager "
               "restarted with no_clients_rereg.",
               interface.name));
  }
  if (history.only_drops && interface.administrator != Administrator::kMember)
    return not_joined(interface, port, MembershipSource::kDrops, ", and receives nothing",
                      manager_advice(port));
  if (interface.administrator != Administrator::kSilent) return std::nullopt;
  return Finding(
      kind::kSmSilent, interface.name, FaultType::kSmSilent,
      format("the subnet administrator does not answer on {}; the interface still has carrier",
             port_name(port)),
      kCheckSubnetManager);
}

bool bond_works_without(const IpoibInterface& slave, const Snapshot& snapshot) {
  const IpoibInterface* active = find_interface(snapshot, slave.bond_active_slave);
  return active && active->name != slave.name && is_seen_joined(*active);
}

// Where all nodes boot one image, each also has interfaces for partitions that it is not in. Those
// have no carrier, which rises with the first join and stays through some outages.
bool is_in_use(const IpoibInterface& interface, InterfaceHistory history) {
  return history.was_joined || interface.carrier == true || interface.has_address == true;
}

bool has_lost_every_leg(const Port& port) {
  return is_bond(port) &&
         all_of(port.ethernet->legs, [](const BondLeg& leg) { return leg.has_link == false; });
}

Finding link_not_active(const Port& port, const std::string& seen) {
  if (is_held_down(port)) {
    Finding finding(
        kind::kPortDown, port_name(port), FaultType::kDown,
        seen + "; the link has trained, but its virtual port is held down",
        "Check that the subnet manager has virtualization enabled, and that the host has "
        "given this virtual port a GUID and lets it follow the link.");
    // A LID shows that the subnet manager has done its part. Without one, either side may be at
    // fault.
    if (!has_lid(port)) finding.blame = Blame::kUnknown;
    return finding;
  }
  if (port.link_layer == kEthernet || port.state == PortState::kDown) {
    return {
        kind::kPortDown, port_name(port), FaultType::kDown, seen,
        "Check the cable and the switch port. If many nodes name one switch, check that switch."};
  }
  return {kind::kPortNoSm, port_name(port), FaultType::kNoSm, seen, manager_advice(port)};
}

}  // namespace

Finding about_port(Finding finding, const Port& port, const std::optional<SwitchPort>& peer) {
  finding.fields["device"] = port.device;
  finding.fields["port"] = port.number;
  if (peer) {
    finding.fields["switch"] = peer->name;
    finding.fields["switch_guid"] = peer->guid;
    finding.fields["switch_port"] = peer->port;
  }
  return finding;
}

std::string describe_state(const Port& port) {
  return format("state {}{}", name_of(port.state),
                port.physical_state.empty() ? "" : format(" ({})", port.physical_state));
}

std::optional<Finding> judge_link(const Port& port, const std::optional<SwitchPort>& peer) {
  const bool is_active = port.state == PortState::kActive;
  if ((is_active && !has_lost_every_leg(port)) || port.state == PortState::kUnknown)
    return std::nullopt;
  Finding finding = link_not_active(
      port, is_active ? format("every leg of {} is out", port.ethernet->interface)
                      : format("{}, expected ACTIVE{}", describe_state(port), last_seen_on(peer)));
  finding.fields["state"] = name_of(port.state);
  return about_port(std::move(finding), port, peer);
}

Finding missing_port(const Port& expected, const std::optional<SwitchPort>& peer) {
  const auto name = port_name(expected);
  return about_port(
      {kind::kPortMissing, name, FaultType::kMissing,
       "the node has no such port, expected ACTIVE" + last_seen_on(peer),
       format("Look for the adapter in lspci and dmesg. If it was taken out on purpose, run "
              "stepmortem-health --forget {}.",
              name)},
      expected, peer);
}

Finding hung_adapter(const Adapter& adapter) {
  Finding finding(kind::kHcaHung, adapter.name, FaultType::kHung,
                  "reading its state does not return",
                  "Look for firmware command time-outs in dmesg; reset the adapter or reboot.");
  finding.fields["device"] = adapter.name;
  return finding;
}

std::optional<Finding> judge_address(const Port& port) {
  if (port.state != PortState::kActive || !port.ethernet || port.ethernet->has_address != false)
    return std::nullopt;
  const std::string& interface = port.ethernet->interface;
  const auto named = interface.empty() ? "its interface" : interface;
  Finding finding(
      kind::kNoAddress, port_name(port), FaultType::kNoAddress,
      format("it is ACTIVE but {} has lost its IP address, and with it the GID that RoCE needs",
             named),
      format("Give {} its address again; look at DHCP and the network manager. If it "
             "is meant to have none, run stepmortem-health --forget {}.",
             named, port_name(port)));
  put(finding.fields, "interface", interface);
  return about_port(std::move(finding), port, std::nullopt);
}

std::vector<Finding> judge_bond_legs(const Port& port) {
  std::vector<Finding> findings;
  if (port.state != PortState::kActive || !is_bond(port) || has_lost_every_leg(port)) return {};
  for (const auto& leg : port.ethernet->legs) {
    const bool is_slow = leg.rate_gbps && leg.rate_gbps < port.rate_gbps;
    if (leg.has_link != false && !is_slow) continue;
    Finding finding(kind::kPortDegraded, port_name(port), FaultType::kDegraded,
                    format("leg {} of {} {}", leg.name, port.ethernet->interface,
                           is_slow ? format("runs at {:g} Gb/s, and another at {:g}",
                                            *leg.rate_gbps, *port.rate_gbps)
                                   : "is out"),
                    format("Check the cable and the switch port of {}.", leg.name));
    finding.fields["interface"] = leg.name;
    finding.fields["bond"] = port.ethernet->interface;
    findings.push_back(about_port(std::move(finding), port, std::nullopt));
  }
  return findings;
}

void mark_as_not_needed(Finding& finding, std::string_view why) {
  finding.severity = std::min(finding.severity, Severity::kWarn);
  if (!is_not_needed(finding)) finding.detail += format("; {}", why);
  finding.fields["needed"] = false;
}

bool is_not_needed(const Finding& finding) {
  return flag_at(finding.fields, "needed") == false;
}

std::optional<Finding> judge_membership(const IpoibInterface& interface, const Snapshot& snapshot,
                                        InterfaceHistory history) {
  const Port* port = find_port(snapshot, port_name(interface.device, interface.port));
  if (!interface.up || !port || port->state != PortState::kActive) return std::nullopt;
  auto finding = judge_sources(interface, *port, history);
  if (!finding) return std::nullopt;
  if (bond_works_without(interface, snapshot)) {
    finding->severity = Severity::kWarn;
    finding->detail += format("; {} works through {}", interface.bond, interface.bond_active_slave);
  } else if (finding->severity == Severity::kFail && !is_in_use(interface, history)) {
    mark_as_not_needed(*finding, "it has no address and was never seen joined");
    finding->next += format(" If nothing uses {}, take it down.", interface.name);
  }
  finding->fields["interface"] = interface.name;
  finding->fields["administrator"] = name_of(interface.administrator);
  put(finding->fields, "mgid", interface.group);
  put(finding->fields, "carrier", interface.carrier);
  put(finding->fields, "in_driver_table", interface.in_driver_table);
  put(finding->fields, "group_mtu", interface.group_mtu);
  put(finding->fields, "group_rate_gbps", interface.group_rate_gbps);
  put(finding->fields, "bond", interface.bond);
  return about_port(std::move(*finding), *port, port->peer);
}

bool is_judged_joined(const IpoibInterface& interface, const std::vector<Finding>& findings) {
  const auto denies_it = [&](const Finding& finding) {
    return finding.fault == FaultType::kNotJoined && finding.object == interface.name;
  };
  return is_seen_joined(interface) && !any_of(findings, denies_it);
}

std::string describe_port(const Port& port, const Snapshot& snapshot,
                          const std::vector<Finding>& findings) {
  std::string text = format("{} {}", port_name(port), name_of(port.state));
  if (port.state == PortState::kActive && port.rate_gbps)
    text += format(" at {:g} Gb/s", *port.rate_gbps);
  if (port.state == PortState::kActive && port.link_layer == kUnknownLinkLayer)
    text += " (its driver never says otherwise)";
  if (is_bond(port)) {
    for (const auto& leg : port.ethernet->legs) {
      if (leg.has_link) text += format(", leg {} {}", leg.name, *leg.has_link ? "up" : "out");
    }
  }
  if (port.state == PortState::kActive && port.ethernet && port.ethernet->has_address == false)
    text += ", no RoCE v2 address";
  for (const auto& interface : snapshot.interfaces) {
    if (!is_on_port(interface, port) || !interface.up) continue;
    text += format(", {} {}", interface.name,
                   is_judged_joined(interface, findings) ? "joined" : "not joined");
  }
  return text;
}

bool is_seen_joined(const IpoibInterface& interface) {
  const bool denied = interface.carrier == false || interface.in_driver_table == false ||
                      interface.administrator == Administrator::kNotMember ||
                      interface.administrator == Administrator::kNoGroup;
  const bool affirmed = interface.carrier == true || interface.in_driver_table == true ||
                        interface.administrator == Administrator::kMember;
  return interface.up && affirmed && !denied;
}

}  // namespace stepmortem
