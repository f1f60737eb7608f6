// Finds the faults that one snapshot shows. The health check and a job's summary both use it.
#pragma once

#include <optional>

#include "common/fabric/snapshot.h"
#include "common/findings/finding.h"

namespace stepmortem {

// Call these for a port that should be active. `peer` is the switch that it was last seen on.
std::optional<Finding> judge_link(const Port& port, const std::optional<SwitchPort>& peer);
// Returns a text such as "state DOWN (Polling)".
std::string describe_state(const Port& port);
Finding missing_port(const Port& expected, const std::optional<SwitchPort>& peer);
Finding hung_adapter(const Adapter& adapter);

// Call this for a RoCE port that has had an address.
std::optional<Finding> judge_address(const Port& port);
// Returns a warning for each leg of a bond that is out, or slower than another.
std::vector<Finding> judge_bond_legs(const Port& port);

// This is what is known of an IPoIB interface from before this snapshot.
struct InterfaceHistory {
  bool was_joined = false;
  // In two intervals in a row, it has dropped what it sent and carried nothing.
  bool only_drops = false;
};

// Returns nothing for an interface that is down, or whose port is not active.
std::optional<Finding> judge_membership(const IpoibInterface& interface, const Snapshot& snapshot,
                                        InterfaceHistory history);

// Makes a finding a warning at most, whatever Severity= says: jobs can do without its object.
void mark_as_not_needed(Finding& finding, std::string_view why);
bool is_not_needed(const Finding& finding);
constexpr std::string_view kNotTheJobsFabric = "this Ethernet port is not the jobs' fabric";

// Returns true if at least one source says that the interface has joined, and none denies it.
bool is_seen_joined(const IpoibInterface& interface);

// Returns a line such as "mlx5_0:1 ACTIVE at 200 Gb/s, ib0 joined".
std::string describe_port(const Port& port, const Snapshot& snapshot,
                          const std::vector<Finding>& findings = {});
// This is like is_seen_joined, but also returns false if a finding says that the interface has not
// joined. A finding can know that from earlier runs when the snapshot alone does not show it.
bool is_judged_joined(const IpoibInterface& interface, const std::vector<Finding>& findings);

// These sources can say that an interface has not joined. A drain's reason holds these words, and
// the undrain waits for the same source, so they must never change.
enum class MembershipSource { kCarrier, kDriver, kDrops, kAdministrator };
constexpr auto names_of(MembershipSource /*any*/) {
  return std::array{"no carrier", "the driver has not joined", "it drops all that it sends",
                    "the subnet administrator does not list it"};
}

// Adds the fields that name a port, and its switch where known.
Finding about_port(Finding finding, const Port& port, const std::optional<SwitchPort>& peer);

}  // namespace stepmortem
