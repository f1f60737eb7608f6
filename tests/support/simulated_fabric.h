#pragma once

#include <string>

#include "tests/support/scratch.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

// The real OpenSM on a simulated fabric, with the adapters of n1 and n2 on the switch "leaf1".
class SimulatedFabric {
 public:
  explicit SimulatedFabric(const std::string& partitions = "Default=0x7fff,ipoib:ALL=full;");

  const Scratch& files() const { return files_; }
  // Lines for stepmortem.conf.
  std::string settings() const;
  // The command that runs `command` with libibumad attached to this host's adapter.
  std::string on(const std::string& host, const std::string& command) const;

  void join(const std::string& host) const { must(shell(script("join " + host))); }
  void leave(const std::string& host) const { must(shell(script("leave " + host))); }
  void signal_subnet_manager(int signal) const;
  void tell_simulator(const std::string& command) const;

 private:
  std::string script(const std::string& arguments) const;
  std::string prepare(const std::string& partitions) const;

  Scratch files_;
  Background daemons_;
};

}  // namespace stepmortem::test
