// Checks what a RoCE port's state does not show: its address and GID, the legs of its bond, and its
// MTU.
#include "common/base/text.h"
#include "common/fabric/ethernet.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Nobody sets the MTU of a port that has no address, and nothing suffers from it.
std::optional<double> mtu_in_use(const Port& port) {
  if (!port.ethernet || port.ethernet->has_address == false) return std::nullopt;
  return rdma_mtu_of(port);
}

std::optional<Finding> judge_mtu(const CheckInput& input, const Adapter& adapter, const Port& port,
                                 const LearnedPort& learned) {
  const auto mtu = mtu_in_use(port);
  const bool has_fallen = learned.best_rdma_mtu > mtu;
  const std::optional<double> expected =
      has_fallen ? *learned.best_rdma_mtu : best_of_siblings(input, adapter, port, mtu_in_use);
  if (!mtu || expected <= mtu) return std::nullopt;
  const EthernetLink& link = *port.ethernet;
  Finding finding(
      kind::kPortMtu, port_name(port), FaultType::kLowMtu,
      format("{} has {}, which gives RDMA {:g}, expected {:g} {}", link.interface, *link.mtu, *mtu,
             *expected, has_fallen ? "as it was before" : "like its siblings"),
      format("Set the MTU of {} as on the rest of the fabric.{}", link.interface,
             has_fallen ? format(" If this MTU is intended, run stepmortem-health --forget {}.",
                                 port_name(port))
                        : ""));
  finding.fields["interface"] = link.interface;
  finding.fields["mtu"] = *link.mtu;
  return about_port(std::move(finding), port, std::nullopt);
}

bool most_siblings_have_an_address(const CheckInput& input, const Adapter& adapter) {
  int with_minus_without = 0;
  for (const auto& [its_adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (its_adapter->board == adapter.board && port->state == PortState::kActive &&
        port->ethernet && port->ethernet->has_address) {
      with_minus_without += *port->ethernet->has_address ? 1 : -1;
    }
  }
  return !adapter.board.empty() && with_minus_without > 0;
}

std::optional<Finding> judge_never_addressed(const CheckInput& input, const Adapter& adapter,
                                             const Port& port) {
  const EthernetLink& link = *port.ethernet;
  if (link.has_address != false || !most_siblings_have_an_address(input, adapter))
    return std::nullopt;
  const auto named = link.interface.empty() ? "its interface" : link.interface;
  Finding finding(kind::kNeverAddressed, port_name(port), FaultType::kNoAddress,
                  format("it is ACTIVE but {} has no IP address, unlike its siblings", named),
                  format("Give {} its address; look at DHCP and the network manager. If it is "
                         "unused, set Port={} Ignore.",
                         named, port_name(port)));
  put(finding.fields, "interface", link.interface);
  return about_port(std::move(finding), port, std::nullopt);
}

// The kernel cannot reuse an entry that a process still holds, so an address that comes back gets a
// later one. Jobs that set NCCL_IB_GID_INDEX then fail.
std::optional<Finding> judge_gid_index(const CheckInput& input, const Port& port) {
  const EthernetLink& link = *port.ethernet;
  if (!link.gid_index || !link.has_gap_before_gid || is_optional_port(input, port_name(port)))
    return std::nullopt;
  Finding finding(
      kind::kGidMoved, port_name(port), FaultType::kGidMoved,
      format("its RoCE v2 GID is at index {}, behind entries that have become empty",
             *link.gid_index),
      format("Jobs that name a GID index will fail. When no process uses the port, take "
             "the addresses off {} and add them again, or reboot.",
             link.interface));
  finding.fields["gid_index"] = *link.gid_index;
  put(finding.fields, "interface", link.interface);
  return about_port(std::move(finding), port, std::nullopt);
}

}  // namespace

void check_roce(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    const auto learned = input.saved.ports.find(port_name(*port));
    if (port->state != PortState::kActive || !port->ethernet ||
        learned == input.saved.ports.end()) {
      continue;
    }
    auto unaddressed = learned->second.had_address ? judge_address(*port)
                                                   : judge_never_addressed(input, *adapter, *port);
    if (unaddressed) findings.push_back(std::move(*unaddressed));
    if (auto moved = judge_gid_index(input, *port)) findings.push_back(std::move(*moved));
    for (auto& leg : judge_bond_legs(*port)) findings.push_back(std::move(leg));
    if (auto low = judge_mtu(input, *adapter, *port, learned->second))
      findings.push_back(std::move(*low));
  }
}

}  // namespace stepmortem
