// Checks what a RoCE port's state does not show: its address, the legs of its bond, and its MTU.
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

}  // namespace

void check_roce(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    const auto learned = input.saved.ports.find(port_name(*port));
    if (port->state != PortState::kActive || !port->ethernet ||
        learned == input.saved.ports.end()) {
      continue;
    }
    if (auto lost = judge_address(*port); lost && learned->second.had_address)
      findings.push_back(std::move(*lost));
    for (auto& leg : judge_bond_legs(*port)) findings.push_back(std::move(leg));
    if (auto low = judge_mtu(input, *adapter, *port, learned->second))
      findings.push_back(std::move(*low));
  }
}

}  // namespace stepmortem
