#include "common/fabric/faults.h"

#include "common/base/text.h"
#include "common/fabric/gid.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

constexpr const char* kCheckSubnetManager =
    "Run sminfo, and see whether other nodes report the same; restart or fail over the subnet "
    "manager.";

std::string last_seen_on(const std::optional<SwitchPort>& peer) {
  return peer ? format("; was on {}", describe(*peer)) : "";
}

std::string partition_text(const IpoibInterface& interface) {
  const auto group = parse_gid(interface.group);
  return group ? format("{:#06x}", partition_of(*group)) : "unknown";
}

// Why the administrator must refuse the join, where the numbers show it.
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

Finding unjoined_by_driver(const IpoibInterface& interface, const Port& port) {
  const auto seen = format("{} not joined: {} is ACTIVE but {}", interface.name, port_name(port),
                           interface.carrier == false ? kDeniedByCarrier : kDeniedByDriver);
  // Without the administrator's word, this is what a failover looks like on every node.
  if (interface.administrator == Administrator::kSilent) {
    return {kind::kNotJoined, Severity::kFail, Blame::kFabric,
            seen + ", and the subnet administrator is silent", kCheckSubnetManager};
  }
  if (interface.administrator == Administrator::kUnavailable) {
    return {kind::kNotJoined, Severity::kFail, Blame::kFabric,
            seen + "; the subnet administrator's view is unavailable", kCheckSubnetManager};
  }
  if (const auto cause = obstacle(interface, port); !cause.empty()) {
    return {kind::kNotJoined, Severity::kFail, Blame::kNode, seen + cause,
            "Restore the link's width and speed, or lower the group's mtu= or rate= in the subnet "
            "manager's partitions."};
  }
  return {kind::kNotJoined, Severity::kFail, Blame::kNode, seen + ", though the group exists",
          format("Look for \"multicast join failed\" in dmesg; take {} down and up to join anew.",
                 interface.name)};
}

std::optional<Finding> weigh_witnesses(const IpoibInterface& interface, const Port& port) {
  if (interface.administrator == Administrator::kNoGroup) {
    return Finding(kind::kNoGroup, Severity::kFail, Blame::kFabric,
                   format("{} no group: the subnet administrator has no broadcast group for "
                          "P_Key {} that {} may see",
                          interface.name, partition_text(interface), port_name(port)),
                   "Check that the subnet manager's partitions give this P_Key the ipoib flag "
                   "and list this port.");
  }
  if (interface.carrier == false || interface.in_driver_table == false) {
    return unjoined_by_driver(interface, port);
  }
  if (interface.administrator == Administrator::kNotMember) {
    return Finding(kind::kNotJoined, Severity::kFail, Blame::kFabric,
                   format("{} not joined: {} is ACTIVE but {} in the broadcast group",
                          interface.name, port_name(port), kDeniedByAdministrator),
                   format("Take {} down and up to join anew; see whether the subnet manager "
                          "restarted with no_clients_rereg.",
                          interface.name));
  }
  if (interface.administrator == Administrator::kSilent) {
    return Finding(kind::kSmSilent, Severity::kWarn, Blame::kFabric,
                   format("{} SM silent: the subnet administrator does not answer on {}; the "
                          "interface still has carrier",
                          interface.name, port_name(port)),
                   kCheckSubnetManager);
  }
  return std::nullopt;
}

bool bond_works_without(const IpoibInterface& slave, const Snapshot& snapshot) {
  const IpoibInterface* active = find_interface(snapshot, slave.bond_active_slave);
  return active && active->name != slave.name && is_seen_joined(*active);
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

std::optional<Finding> judge_link(const Port& port, const std::optional<SwitchPort>& peer) {
  if (port.state == PortState::kActive || port.state == PortState::kUnknown) return std::nullopt;
  const auto seen = format("state {}{}, expected ACTIVE{}", name_of(port.state),
                           port.physical_state.empty() ? "" : format(" ({})", port.physical_state),
                           last_seen_on(peer));
  Finding finding =
      port.state == PortState::kDown || port.link_layer == kEthernet
          ? Finding(kind::kPortDown, Severity::kFail, Blame::kNode,
                    format("{} down: {}", port_name(port), seen),
                    "Check the cable and the switch port; if many nodes name one switch, that.")
          : Finding(kind::kPortNoSm, Severity::kFail, Blame::kFabric,
                    format("{} no SM: {}", port_name(port), seen), kCheckSubnetManager);
  finding.fields["state"] = name_of(port.state);
  return about_port(std::move(finding), port, peer);
}

Finding missing_port(const Port& expected, const std::optional<SwitchPort>& peer) {
  const auto name = port_name(expected);
  return about_port(
      {kind::kPortMissing, Severity::kFail, Blame::kNode,
       format("{} missing: the node has no such port, expected ACTIVE{}", name, last_seen_on(peer)),
       format("Look for the adapter in lspci and dmesg. If it was taken out on purpose, run "
              "stepmortem-health --forget {}.",
              name)},
      expected, peer);
}

Finding hung_adapter(const Adapter& adapter) {
  Finding finding(kind::kHcaHung, Severity::kFail, Blame::kNode,
                  format("{} hung: reading its state does not return", adapter.name),
                  "Look for firmware command time-outs in dmesg; reset the adapter or reboot.");
  finding.fields["device"] = adapter.name;
  return finding;
}

std::optional<Finding> judge_membership(const IpoibInterface& interface, const Snapshot& snapshot) {
  const Port* port = find_port(snapshot, port_name(interface.device, interface.port));
  if (!interface.up || !port || port->state != PortState::kActive) return std::nullopt;
  auto finding = weigh_witnesses(interface, *port);
  if (!finding) return std::nullopt;
  if (bond_works_without(interface, snapshot)) {
    finding->severity = Severity::kWarn;
    finding->summary +=
        format("; {} works through {}", interface.bond, interface.bond_active_slave);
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

std::string describe_port(const Port& port, const Snapshot& snapshot) {
  std::string text = format("{} {}", port_name(port), name_of(port.state));
  if (port.state == PortState::kActive && port.rate_gbps)
    text += format(" at {:g} Gb/s", *port.rate_gbps);
  for (const auto& interface : snapshot.interfaces) {
    if (interface.device != port.device || interface.port != port.number || !interface.up) continue;
    text += format(", {} {}", interface.name, is_seen_joined(interface) ? "joined" : "not joined");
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
