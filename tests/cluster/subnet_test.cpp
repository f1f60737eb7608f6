// Datagrams to the real OpenSM and to a simulated switch.
#include <csignal>

#include "tests/cluster/cluster_test.h"
#include "tests/support/simulated_fabric.h"

namespace stepmortem::test {
namespace {

class Subnet : public ClusterTest {
 protected:
  std::string health_on(const SimulatedFabric& fabric, const std::string& options) {
    configure(fabric.settings());
    return fabric.on("n1", "stepmortem-health --node n1 " + options);
  }
  Json report(const SimulatedFabric& fabric) {
    return run(health_on(fabric, "--check-only --json")).json();
  }
  Json tapped_report(const SimulatedFabric& fabric, const std::string& variable) {
    configure(fabric.settings());
    const auto command = format("{} LD_PRELOAD=$LD_PRELOAD:{} stepmortem-health {}", variable,
                                built("tests/libdatagram_tap.so"), "--node n1 --check-only --json");
    return run(fabric.on("n1", "sh -c " + quote(command))).json();
  }
  // How many datagrams of a class the command sends.
  long count_sent(const char* management_class,
                  const std::function<void(const std::string&)>& command) {
    files().remove("tap");
    command("TAP_LOG=" + files().path("tap"));
    const auto log = files().read("tap");
    const auto lines = words(log);
    return std::count_if(lines.begin(), lines.end(), [&](std::string_view line) {
      return starts_with(line, format("{}:0x1", management_class));
    });
  }
  long count_in_a_run(const char* management_class, const SimulatedFabric& fabric,
                      const std::string& variable = "") {
    return count_sent(management_class, [&](const std::string& tap) {
      tapped_report(fabric, format("{} {}", tap, variable));
    });
  }

  static constexpr const char* kToAdministrator = "0x3";
  static constexpr const char* kToNeighbour = "0x81";
};

TEST_F(Subnet, OnlyGetsAreSentAndAHealthyRunAsksTheAdministratorOnce) {
  const SimulatedFabric fabric;
  const auto datagrams_of_a_run = [&] {
    files().remove("tap");
    tapped_report(fabric, "TAP_LOG=" + files().path("tap"));
    const auto log = files().read("tap");
    const auto lines = words(log);
    EXPECT_THAT(lines, testing::Each(testing::EndsWith(":0x1")));
    return std::count(lines.begin(), lines.end(), "0x3:0x1");
  };
  EXPECT_EQ(datagrams_of_a_run(), 2);
  fabric.join("n1");
  EXPECT_EQ(datagrams_of_a_run(), 2);  // With the control question, which is asked once an hour.
  EXPECT_EQ(std::min(datagrams_of_a_run(), datagrams_of_a_run()), 1);
}

TEST_F(Subnet, TheGateOfAHealthyNodeSendsNothing) {
  const SimulatedFabric fabric;
  fabric.join("n1");
  EXPECT_GT(count_in_a_run(kToAdministrator, fabric), 0);
  files().remove("tap");
  must(run(fabric.on(
      "n1", "sh -c " + quote(format("TAP_LOG={} LD_PRELOAD=$LD_PRELOAD:{} SLURM_JOB_ID=1 "
                                    "stepmortem-health --node n1 --prolog",
                                    files().path("tap"), built("tests/libdatagram_tap.so"))))));
  EXPECT_EQ(files().read("tap"), "");
}

TEST_F(Subnet, ASwitchIsAskedWhoItIsOnceForEachLinkUp) {
  const SimulatedFabric fabric;
  const auto port = FakeSysfs(fabric.files(), "n1").port("ibsim0").set("counters/link_downed", "0");
  // Every other run looks at one more of the switch's ports.
  const auto count_in_two_runs = [&] {
    return count_in_a_run(kToNeighbour, fabric) + count_in_a_run(kToNeighbour, fabric);
  };
  EXPECT_GT(count_in_two_runs(), 3);
  wait_until("it is not asked", [&] { return count_in_two_runs() == 1; });
  EXPECT_THAT(run(health_on(fabric, "--check-only")).out, HasSubstr("on leaf1 port 2"));
  port.set("counters/link_downed", "1");
  EXPECT_EQ(count_in_two_runs(), 3 + 1);
}

TEST_F(Subnet, AProtectedSwitchIsAskedOnlyOnceAndTheAdministratorStillIs) {
  const SimulatedFabric fabric;
  EXPECT_EQ(count_in_a_run(kToNeighbour, fabric, "TAP_PROTECTED_SWITCH=1"), 1);
  FakeSysfs(fabric.files(), "n1").port("ibsim0").set("counters/link_downed", "1");
  EXPECT_EQ(count_in_a_run(kToNeighbour, fabric, "TAP_PROTECTED_SWITCH=1"), 0);
  EXPECT_GT(count_in_a_run(kToAdministrator, fabric), 0);
}

TEST_F(Subnet, NoSwitchIsAskedUnderSwitchQueriesNoAndNothingForAnIgnoredPort) {
  const SimulatedFabric fabric;
  configure("SwitchQueries=no");
  EXPECT_EQ(count_in_a_run(kToNeighbour, fabric), 0);
  EXPECT_GT(count_in_a_run(kToAdministrator, fabric), 0);
  configure("SwitchQueries=yes\nPort=ibsim0:1 Ignore");
  count_in_a_run(kToAdministrator, fabric);
  EXPECT_EQ(files().read("tap"), "");
}

TEST_F(Subnet, TheAdministratorIsNotAskedThroughMlx4WithSriov) {
  const SimulatedFabric fabric;
  fabric.files().link("n1/sys/class/infiniband/ibsim0/device", fabric.files().path("0000:03:00.0"));
  fabric.files().link("0000:03:00.0/driver", "../drivers/mlx4_core");
  fabric.files().write("0000:03:00.0/sriov_numvfs", "0\n");
  EXPECT_GT(count_in_a_run(kToAdministrator, fabric), 0);
  fabric.files().write("0000:03:00.0/sriov_numvfs", "8\n");
  EXPECT_EQ(count_in_a_run(kToAdministrator, fabric), 0);
}

TEST_F(Subnet, AStepAsksTheAdministratorOnlyIfItFails) {
  const SimulatedFabric fabric;
  fabric.join("n1");
  configure(fabric.settings());
  start(1);
  const auto recorder = run_in_background(fabric.on(
      "n1",
      "sh -c " +
          quote(format("TAP_LOG={} LD_PRELOAD=$LD_PRELOAD:{} exec stepmortem-recorder --node n1",
                       files().path("tap"), built("tests/libdatagram_tap.so")))));
  wait_until("the recorder has a snapshot",
             [&] { return run("ls run.n1/fabric.*.json").status == 0; });
  const auto asked = uptime();
  wait_until("the answer has aged", [&] { return uptime() > asked + 10s; });
  int job = 0;
  for (const char* program : {"true", "false"}) {
    const auto sent = count_sent(kToAdministrator, [&](const std::string& /*tap*/) {
      run(format("srun {}", program));
      summary_of(++job);
    });
    EXPECT_EQ(sent > 0, job == 2) << program;
  }
}

TEST_F(Subnet, AnAdministratorThatIgnoresThePortFilterIsNoWitness) {
  const SimulatedFabric fabric;
  fabric.join("n2");
  const Json found = tapped_report(fabric, "TAP_DROP_PORT_FILTER=1");
  EXPECT_THAT(each(found.at("fabric").at("interfaces"), "administrator"),
              ElementsAre("unavailable"));
  EXPECT_EQ(found.at("status"), "ok");
}

TEST_F(Subnet, ALostMembershipDrainsTheNodeUntilItHasJoinedAgain) {
  const SimulatedFabric fabric;
  configure("FabricDrainAfter=0\nResumeAfter=0");
  start(1);
  fabric.join("n1");
  fabric.join("n2");
  EXPECT_EQ(report(fabric).at("status"), "ok");

  fabric.leave("n1");
  const Json found = report(fabric);
  ASSERT_THAT(judged(found), ElementsAre("ipoib.not_joined fail fabric"));
  EXPECT_EQ(found.at("findings")[0].at("fields").at("switch"), "leaf1");
  EXPECT_EQ(found.at("findings")[0].at("fields").at("switch_port"), 2);
  must(run(health_on(fabric, "")));
  EXPECT_THAT(reason_of("n1"), StartsWith("ib0 not joined"));

  // Carrier never dropped, so without the administrator nothing shows that the fault is over.
  fabric.join("n1");
  fabric.signal_subnet_manager(SIGSTOP);
  must(run(health_on(fabric, "")));
  EXPECT_TRUE(is_drained("n1"));
  fabric.signal_subnet_manager(SIGCONT);
  wait_until("n1 is back", [&] {
    must(run(health_on(fabric, "")));
    return !is_drained("n1");
  });
}

TEST_F(Subnet, TheAdministratorAnswersRunAfterRun) {
  const SimulatedFabric fabric;
  fabric.join("n1");
  for (int run = 0; run < 15; ++run) {
    ASSERT_THAT(each(report(fabric).at("fabric").at("interfaces"), "administrator"),
                ElementsAre("member"));
  }
}

TEST_F(Subnet, ASilentSubnetManagerOnlyWarns) {
  const SimulatedFabric fabric;
  fabric.join("n1");
  fabric.signal_subnet_manager(SIGSTOP);
  EXPECT_THAT(judged(report(fabric)), ElementsAre("sm.silent warn fabric"));
}

TEST_F(Subnet, AMissingGroupIsTheFabricsFault) {
  const SimulatedFabric fabric("Default=0x7fff:ALL=full;");
  EXPECT_THAT(judged(report(fabric)), ElementsAre("ipoib.no_group fail fabric"));
}

TEST_F(Subnet, ErrorsAtTheSwitchEndAreSeen) {
  const SimulatedFabric fabric;
  fabric.join("n1");
  EXPECT_EQ(report(fabric).at("status"), "ok");
  fabric.tell_simulator(R"(PerformanceSet "leaf1"[2] PortCounters.SymbolErrorCounter=5000)");
  Json found;
  wait_until("the errors are seen", [&] { return !judged(found = report(fabric)).empty(); });
  ASSERT_THAT(judged(found), ElementsAre("port.errors warn node"));
  EXPECT_THAT(text_at(found.at("findings")[0], "summary"),
              HasSubstr("leaf1 port 2, symbol_error +5000"));
}

}  // namespace
}  // namespace stepmortem::test
