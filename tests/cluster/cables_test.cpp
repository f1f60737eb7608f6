// What the health check and `fleet` make of faults between switches.
#include <csignal>

#include "tests/cluster/fat_tree_test.h"

namespace stepmortem::test {
namespace {

class BetweenSwitches : public FatTreeTest {
 protected:
  explicit BetweenSwitches(int cables_to_each_spine = 1) : FatTreeTest(cables_to_each_spine) {
    configure(format("DrainAfter=0\nResumeAfter=0\nMaxDrain=100%\nMetricsFile={}/%n.prom",
                     files().path()));
  }

  // n1 has learned its switch, and is then drained for its link.
  void start_drained() {
    start(4);
    must(health("n1"));
    sysfs_of("n1").set_link("ibsim0", false);
    must(health("n1"));
    ASSERT_TRUE(is_drained("n1"));
  }
  Texts bad_cables() const {
    return each(run("stepmortem fleet --collect --json").json().at("bad_cables"), "summary");
  }
  std::string drained_nodes() const { return must(run("sinfo -h -t drain -o %N")); }
  std::string history_of(const std::string& node) const {
    return must(run("stepmortem node --node " + node));
  }
  long traps_in_runs(int runs, const std::string& variables) const {
    files().remove("tap");
    for (int run = 0; run < runs; ++run) health("n1", "--check-only", variables);
    const auto log = files().read("tap");
    const auto lines = words(log);
    return std::count(lines.begin(), lines.end(), "0x81:0x1:dropped");
  }
};

TEST_F(BetweenSwitches, ACableWithRisingErrorsIsListedOnceAndOneWithOldErrorsIsNot) {
  fabric.set_counter("leaf2", 3, kSymbolErrors, 40000);
  fabric.set_counter("leaf2", 4, "LinkDownedCounter", 9);
  start(4);
  run_intervals(3);
  fabric.set_counter("leaf2", 3, kSymbolErrors, 40005);
  fabric.set_counter("leaf2", 3, "PortXmitDiscards", 5000);
  fabric.set_counter("leaf2", 4, "LinkDownedCounter", 0);
  run_intervals(3);
  EXPECT_THAT(bad_cables(), IsEmpty());

  fabric.set_counter("spine2", 1, kSymbolErrors, 20000);
  run_intervals(3);
  EXPECT_THAT(bad_cables(), ElementsAre(StartsWith("leaf1 port 4 to spine2 port 1: symbol_error "
                                                   "+20000 at spine2 port 1 in")));
  EXPECT_THAT(must(run("stepmortem fleet --collect")),
              HasSubstr("Bad cables between switches:\n  leaf1 port 4 to spine2 port 1: symbol"));
  EXPECT_EQ(
      must(run("cat n?.prom | grep ^stepmortem_cable_bad | sort -u | sed 's/0x[0-9a-f]*//g'")),
      R"(stepmortem_cable_bad{switch="leaf1",switch_guid="",switch_port="4",)"
      R"(far_switch="spine2",far_switch_guid="",far_switch_port="1"} 1)");
  EXPECT_EQ(drained_nodes(), "");
  const auto sent = files().read("tap");
  EXPECT_THAT(words(sent), testing::Each(testing::EndsWith(":0x1")));

  // A probe that is under way would write the cable back.
  const Ran refused =
      run("flock run.n1/probes.*/subnet.*.lock stepmortem-health --node n1 --forget cables");
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("cannot forget the cables of ibsim0:1"));
  EXPECT_EQ(must(health("n1", "--forget cables")),
            "Forgot the cable from leaf1 port 4 to spine2 port 1.");
  fabric.set_counter("leaf1", 3, kSymbolErrors, 7000);
  for (const char* node : {"n1", "n2"}) must(health(node, "--forget cables"));
  run_intervals(4);
  EXPECT_THAT(bad_cables(), IsEmpty());
}

TEST_F(BetweenSwitches, ACableThatIsDownOrNarrowIsListedAndNothingDrains) {
  start(4);
  run_intervals(1);
  fabric.narrow_link({"", "leaf2", 3}, {"", "spine1", 2});
  fabric.tell_simulator(R"(Unlink "leaf1"[4])");
  fabric.wait_for_route("n1", "n3");
  run_intervals(3);
  EXPECT_THAT(bad_cables(),
              ElementsAre("leaf1 port 4 to spine2 port 1: the link is down",
                          AllOf(StartsWith("leaf2 port 3 to spine1 port 2: it runs at"),
                                HasSubstr("(1X), and its fellows at"))));
  EXPECT_EQ(drained_nodes(), "");

  fabric.tell_simulator(R"(ReLink "leaf1"[4])");
  run_intervals(1);
  EXPECT_THAT(bad_cables().at(0), testing::EndsWith("the link went down, and is up again"));
}

// A leaf's ports 3 and 4 lead to spine1, where those of leaf1 arrive on the ports 1 and 2.
class ParallelCables : public BetweenSwitches {
 protected:
  ParallelCables() : BetweenSwitches(2) {}
};

TEST_F(ParallelCables, OneThatLosesEveryPacketIsListedButNotThoseOfASilentSwitch) {
  start(4);
  run_intervals(1);
  fabric.signal_subnet_manager(SIGSTOP);
  const auto lose_packets = [&](int port, int percent) {
    fabric.tell_simulator(format(R"(Error "spine1"[{}] {})", port, percent));
  };
  const auto check_leaf1 = [&] {
    for (const char* node : {"n1", "n2", "n1", "n2"}) must(health(node));
  };
  for (const int port : {1, 2}) lose_packets(port, 100);
  check_leaf1();
  EXPECT_THAT(bad_cables(), IsEmpty());

  // This shows only on the cable that has the route to spine1 itself, which may be either.
  for (const int port : {1, 2}) {
    lose_packets(port, 100);
    lose_packets(3 - port, 0);
    check_leaf1();
    if (bad_cables().empty()) continue;
    EXPECT_THAT(bad_cables(), ElementsAre(format("leaf1 port {} to spine1 port {}: the link is up, "
                                                 "but packets over it get no answer",
                                                 port + 2, port)));
    return;
  }
  ADD_FAILURE() << "neither cable was listed";
}

TEST_F(BetweenSwitches, TheOtherNodesOfALeafReadTheShareOfOneThatHasStopped) {
  start(4);
  run_intervals(1);
  for (const int port : {3, 4}) fabric.set_counter("leaf1", port, "PortRcvErrors", 900);
  for (int interval = 0; interval < 4; ++interval) must(health("n2"));
  EXPECT_THAT(bad_cables(), ElementsAre(StartsWith("leaf1 port 3"), StartsWith("leaf1 port 4")));
}

TEST_F(BetweenSwitches, TheRotationReportsErrorsOfUnknownAgeOnlyIfTheyGoOn) {
  configure("FlapWindow=1");
  const auto check = [&] { return judged(health("n2", "--check-only --json").json()); };
  check();
  const Duration read = uptime();
  wait_until("that reading is old", [&] { return uptime() > read + 1s; });
  fabric.set_counter("leaf1", 3, kSymbolErrors, 900);
  EXPECT_THAT(check(), IsEmpty());
  fabric.set_counter("leaf1", 3, kSymbolErrors, 1800);
  EXPECT_THAT(check(), ElementsAre("cable.bad warn fabric"));
}

TEST_F(BetweenSwitches, ALeafWithoutUplinksDrainsItsNodesUntilOneIsActive) {
  start(4);
  run_intervals(1);
  cut_uplinks("Unlink", "leaf2");
  run_intervals(1);
  EXPECT_EQ(drained_nodes(), "n[3-4]");
  EXPECT_THAT(reason_of("n3"),
              StartsWith("ibsim0:1 no uplink: leaf2 says that all 2 of its uplinks are down"));
  EXPECT_THAT(health("n3", "--check-only").out, Not(HasSubstr("sminfo")));

  // Links that are only trained carry nothing.
  fabric.signal_subnet_manager(SIGSTOP);
  cut_uplinks("ReLink", "leaf2");
  must(health("n3"));
  EXPECT_TRUE(is_drained("n3"));
  for (const int signal : {SIGCONT, SIGHUP}) fabric.signal_subnet_manager(signal);
  fabric.wait_for_route("n3", "n1");
  // The subnet manager has dropped them from the broadcast group meanwhile.
  wait_until("the nodes are back", [&] {
    for (const char* node : {"n3", "n4"}) shell(fabric.script(format("join {}", node)));
    for (const char* node : {"n3", "n4"}) must(health(node));
    return drained_nodes().empty();
  });
}

TEST_F(BetweenSwitches, MaxDrainHoldsForALeafWithoutUplinks) {
  configure("MaxDrain=1");
  start(4);
  run_intervals(1);
  cut_uplinks("Unlink", "leaf2");
  run_intervals(1);
  EXPECT_EQ(drained_nodes(), "n3");
}

TEST_F(BetweenSwitches, ASilentLeafOrSubnetManagerIsNoLossOfUplinks) {
  start(4);
  run_intervals(1);
  fabric.signal_subnet_manager(SIGSTOP);
  EXPECT_THAT(judged(health("n1", "--check-only --json").json()),
              ElementsAre("sm.silent warn fabric"));
  cut_uplinks("Unlink", "leaf2");
  fabric.tell_simulator(R"(Error "leaf2"[1] 100)");
  for (int interval = 0; interval < 2; ++interval) must(health("n3"));
  EXPECT_EQ(drained_nodes(), "");
  EXPECT_THAT(health("n3", "--check-only").out, HasSubstr("leaf2 does not answer either"));
  EXPECT_THAT(bad_cables(), IsEmpty());
}

TEST_F(BetweenSwitches, ALeafWithAKeyGetsOneTrapAndTheOtherChecksGoOn) {
  EXPECT_EQ(traps_in_runs(4, "TAP_PROTECTED_SWITCH=1"), 1);
  fabric.leave("n1");
  EXPECT_THAT(judged(health("n1", "--check-only --json", "TAP_PROTECTED_SWITCH=1").json()),
              ElementsAre("ipoib.not_joined fail fabric"));
}

TEST_F(BetweenSwitches, SpinesWithAKeyGetOneTrapBetweenThem) {
  EXPECT_EQ(traps_in_runs(8, "TAP_PROTECTED_SWITCH=2"), 1);
  EXPECT_THAT(judged(health("n1", "--check-only --json").json()), IsEmpty());
}

TEST_F(BetweenSwitches, ALeafThatIsGivenAKeyLaterIsSoonLeftAlone) {
  health("n1", "--check-only");
  EXPECT_GT(traps_in_runs(4, "TAP_PROTECTED_SWITCH=1"), 0);
  EXPECT_EQ(traps_in_runs(4, "TAP_PROTECTED_SWITCH=1"), 0);
}

TEST_F(BetweenSwitches, AnUndrainWaitsForAPacketAndForTheErrorsToStop) {
  ASSERT_NO_FATAL_FAILURE(start_drained());

  fabric.signal_subnet_manager(SIGSTOP);
  fabric.tell_simulator(R"(Error "leaf1"[1] 100)");
  sysfs_of("n1").set_link("ibsim0", true);
  for (int interval = 0; interval < 2; ++interval) must(health("n1"));
  EXPECT_TRUE(is_drained("n1"));
  EXPECT_THAT(history_of("n1"), HasSubstr("ibsim0:1 must pass a packet, and neither leaf1 nor"));

  fabric.tell_simulator(R"(Error "leaf1"[1] 0)");
  fabric.signal_subnet_manager(SIGCONT);
  sysfs_of("n1").port("ibsim0").set("counters/symbol_error", "20000");
  must(health("n1"));
  EXPECT_TRUE(is_drained("n1"));
  EXPECT_THAT(history_of("n1"), HasSubstr("ibsim0:1 must stay free of link errors"));
  fabric.set_counter("leaf1", 1, kSymbolErrors, 20000);
  must(health("n1"));
  EXPECT_TRUE(is_drained("n1"));
  EXPECT_THAT(
      must(run("stepmortem fleet --collect")),
      HasSubstr(
          "n1: ibsim0:1 errors: symbol_error at the switch end of the cable to leaf1 port 1"));
  must(health("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(BetweenSwitches, NewErrorsStartResumeAfterAnew) {
  configure("ResumeAfter=3");
  ASSERT_NO_FATAL_FAILURE(start_drained());
  sysfs_of("n1").set_link("ibsim0", true);
  must(health("n1"));
  const Duration came_up = uptime();
  wait_until("the link has been up for ResumeAfter", [&] { return uptime() > came_up + 3s; });
  fabric.set_counter("leaf1", 1, kSymbolErrors, 20000);
  const Duration had_errors = uptime();
  wait_until("the node is back", [&] {
    must(health("n1"));
    return !is_drained("n1");
  });
  EXPECT_GE(uptime() - had_errors, 3s);
}

TEST_F(BetweenSwitches, ASwitchThatHasAKeyAfterARebootStrandsNoDrain) {
  ASSERT_NO_FATAL_FAILURE(start_drained());
  files().remove("run.n1");
  sysfs_of("n1").set_link("ibsim0", true);
  sysfs_of("n1").interface("ib0").remove();
  must(health("n1", "", "TAP_PROTECTED_SWITCH=1"));
  EXPECT_FALSE(is_drained("n1"));
}

}  // namespace
}  // namespace stepmortem::test
