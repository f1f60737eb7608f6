// The checks, and the helpers that they share. A check is a pure function: it reads only its
// CheckInput, and never a file, a clock or Slurm.
//
// To add a check of a port:
// 1. If it needs a new value, add a field to a struct in common/fabric/snapshot.h and to its
//    keys(), and read it in common/fabric/probe.cpp. If it compares with earlier runs, add a field
//    to state/saved_state.h and to its keys(), and set it in learn/learn.cpp.
// 2. Give its finding a kind in common/findings/kinds.h, kinds.cpp and docs/findings.md. If no
//    FaultType in common/findings/finding.h describes the fault, add one.
// 3. Write the check in a new file of this folder; rates.cpp is a short example. Declare it below,
//    and list it in kChecks in run_checks.cpp and in CMakeLists.txt.
// 4. For a new FaultType, say in recovery.cpp what shows that the fault is over. Without that, a
//    node that was drained for it is never undrained.
// 5. Test it on a made-up sysfs tree in tests/unit/healthcheck.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/findings/finding.h"
#include "healthcheck/observe/observe.h"

namespace stepmortem {

struct CheckInput {
  const Config& config;
  // This is what the present probe found.
  const Observation& seen;
  // Its counters are the previous run's. Its learned ports already include those of `seen`.
  const SavedState& saved;
};

// Every check is called after each probe, which can happen several times in one run. It appends a
// finding for each fault that is present now, and nothing for a value that could not be read. A
// finding of severity fail drains the node once it has lasted long enough, with its object, fault
// and detail as the reason. A warning is only reported. The caller applies Severity= afterwards.
using Check = void (*)(const CheckInput&, std::vector<Finding>&);

void check_adapters(const CheckInput& input, std::vector<Finding>& findings);
void check_links(const CheckInput& input, std::vector<Finding>& findings);
void check_never_active(const CheckInput& input, std::vector<Finding>& findings);
void check_cards(const CheckInput& input, std::vector<Finding>& findings);
void check_port_settings(const CheckInput& input, std::vector<Finding>& findings);
void check_cables(const CheckInput& input, std::vector<Finding>& findings);
void check_membership(const CheckInput& input, std::vector<Finding>& findings);
void check_roce(const CheckInput& input, std::vector<Finding>& findings);
void check_rates(const CheckInput& input, std::vector<Finding>& findings);
void check_flapping(const CheckInput& input, std::vector<Finding>& findings);
void check_errors(const CheckInput& input, std::vector<Finding>& findings);
void check_pcie(const CheckInput& input, std::vector<Finding>& findings);
void check_logs(const CheckInput& input, std::vector<Finding>& findings);
void check_orphans(const CheckInput& input, std::vector<Finding>& findings);

// Returns the ports to check. It leaves out a host's virtual functions, which may be lent to guests
// at any time, unless Port= names them.
std::vector<std::pair<const Adapter*, const Port*>> ports_in_use(const Config& config,
                                                                 const Snapshot& fabric);
// Returns the names of the ports that must be active, because they are configured or learned.
std::set<std::string> expected_ports(const CheckInput& input);
// Returns the switch that the port is on now, or else the one on which it was last seen.
std::optional<SwitchPort> known_switch(const CheckInput& input, const Port& port);

// Returns true for an Ethernet port that jobs do not seem to need, such as a management port on an
// InfiniBand node. Such a port never drains the node.
bool is_optional_port(const CheckInput& input, const std::string& port);
// Returns true if the finding is only about such ports.
bool is_about_optional_ports(const CheckInput& input, const Finding& finding);
// Returns the best value among the active ports on boards of the same model. The result is empty if
// most of those ports are no better than this one.
std::optional<double> best_of_siblings(const CheckInput& input, const Adapter& adapter,
                                       const Port& port,
                                       std::optional<double> (*value_of)(const Port&));

// Replaces the next step of a finding about a port that is down in Ethernet mode, if it seems meant
// for InfiniBand.
void advise_on_link_layer(const CheckInput& input, const Adapter& adapter, const Port& port,
                          Finding& finding);

// Returns each cable once, even if several of the node's ports are on its switch.
std::vector<BadCable> bad_cables_in(const Snapshot& fabric);

// A port's own link, or one leg of its bond. While the port's link_downed is full, each of its
// IPoIB interfaces is one too.
struct Link {
  std::string key;        // This is its key in SavedState::readings.
  std::string interface;  // This is empty for the port's own link.
  const PortReading* before = nullptr;
  PortReading now;  // Its flaps are all those within FlapWindow, up to this probe.
};
// The port's own link comes first.
std::vector<Link> links_of(const CheckInput& input, const Port& port);
// Returns true if, since the previous run, the port's cable has dropped or has had errors above
// ErrorRate at either end.
bool has_new_link_errors(const CheckInput& input, const Port& port);

// Returns what the interface's packet counters have shown, up to and including this probe.
TrafficReading follow_traffic(const CheckInput& input, const IpoibInterface& interface);
// Returns a note for each interface that could leave its broadcast group without our noticing.
std::vector<std::string> find_unmonitored_interfaces(const CheckInput& input);

// Returns the faults from the logs that are not over, whichever run found them.
std::vector<OpenFault> open_log_faults(const CheckInput& input);

// Returns whether Severity= may raise the finding's severity. It may not for an Xid that a user's
// program can cause, for example.
bool may_be_raised(const Finding& finding);

}  // namespace stepmortem
