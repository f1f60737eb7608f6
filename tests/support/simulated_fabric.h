#pragma once

#include <string>

#include "common/fabric/cables.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

// The hosts n1, n2... fill the leaves in order. On a leaf, the uplinks follow the hosts.
struct FatTree {
  int leaves = 0;
  int hosts_per_leaf = 0;
  int spines = 0;
  int cables_to_each_spine = 1;
};

// The real OpenSM on a simulated fabric. Without a tree, the adapters of n1 and n2 are on the
// switch "leaf1".
class SimulatedFabric {
 public:
  static constexpr const char* kOnePartition = "Default=0x7fff,ipoib:ALL=full;";

  explicit SimulatedFabric(const std::string& partitions = kOnePartition, const FatTree& tree = {});
  explicit SimulatedFabric(const FatTree& tree) : SimulatedFabric(kOnePartition, tree) {}

  const Scratch& files() const { return files_; }
  // Lines for stepmortem.conf.
  std::string settings() const;
  // The command that runs `command` with libibumad attached to this host's adapter.
  std::string on(const std::string& host, const std::string& command) const;

  void join(const std::string& host) const { must(shell(script("join " + host))); }
  void leave(const std::string& host) const { must(shell(script("leave " + host))); }
  void signal_subnet_manager(int signal) const;
  // Returns once the simulator has carried it out.
  void tell_simulator(const std::string& command) const;
  // `counter` is named as ibsim does it, such as "SymbolErrorCounter".
  void set_counter(const std::string& node, int port, const std::string& counter, int value) const;
  // Makes the link run at one lane.
  void narrow_link(const SwitchPort& one_end, const SwitchPort& other_end) const;
  // Waits until the subnet manager has routes between the two hosts.
  void wait_for_route(const std::string& from, const std::string& to) const;
  // The command that runs a verb of tests/support/testbed/fabric.
  std::string script(const std::string& arguments) const;

 private:
  std::string prepare(const std::string& partitions, const FatTree& tree) const;
  std::string tool(const std::string& command) const;

  Scratch files_;
  Background daemons_;
};

}  // namespace stepmortem::test
