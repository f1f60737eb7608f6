// Slurm's nodes on a simulated fat tree under the real OpenSM.
#pragma once

#include "tests/cluster/ticket_test.h"
#include "tests/support/simulated_fabric.h"

namespace stepmortem::test {

// n1 and n2 are on leaf1, n3 and n4 on leaf2, and n5 and n6 on leaf3. A leaf's port 3 leads to
// spine1 and its port 4 to spine2, where the port has the leaf's number.
class FatTreeTest : public TicketTest {
 protected:
  static constexpr const char* kSymbolErrors = "SymbolErrorCounter";

  explicit FatTreeTest(int cables_to_each_spine = 1)
      : fabric(FatTree{3, 2, 2, cables_to_each_spine}) {
    configure(fabric.settings());
    for (int node = 1; node <= 6; ++node) fabric.join(format("n{}", node));
  }

  // `variables` are for the tap, which logs what is sent to the file "tap".
  Ran health(const std::string& node, const std::string& options = "",
             const std::string& variables = "") const {
    return run(fabric.on(
        node, "sh -c " + quote(format("{} TAP_LOG={} LD_PRELOAD=$LD_PRELOAD:{} stepmortem-health "
                                      "--node {} {}",
                                      variables, files().path("tap"),
                                      built("tests/libdatagram_tap.so"), node, options))));
  }
  // The scheduled check runs `intervals` times on n1 to n4.
  void run_intervals(int intervals) const {
    for (int interval = 0; interval < intervals; ++interval) {
      for (const char* node : {"n1", "n2", "n3", "n4"}) must(health(node));
    }
  }
  FakeSysfs sysfs_of(const std::string& node) const { return {fabric.files(), node}; }
  void cut_uplinks(const char* verb, const char* leaf) const {
    for (const int port : {3, 4}) fabric.tell_simulator(format(R"({} "{}"[{}])", verb, leaf, port));
  }

  SimulatedFabric fabric;
};

}  // namespace stepmortem::test
