// The health check against a real controller.
#include "tests/cluster/drain_test.h"

#include <csignal>
#include <set>

#include "healthcheck/drain/reason.h"
#include "tests/support/fake_cards.h"

namespace stepmortem::test {
namespace {

using Drain = DrainTest;

TEST_F(Drain, SlurmRunsTheCheckWhichDrainsAndUndrains) {
  start(1, format("HealthCheckProgram={}\nHealthCheckInterval=1", files().path("health")));
  sysfs("n1").set_link("mlx5_0", false);
  wait_until("n1 is drained", [&] { return is_drained("n1"); });
  EXPECT_THAT(must(run("sinfo -R --noheader")), StartsWith("mlx5_0:1 down"));
  EXPECT_THAT(reason_of("n1"), testing::MatchesRegex(R"(.* \[stepmortem [0-9a-f]{4}\])"));

  sysfs("n1").set_link("mlx5_0", true);
  wait_until("n1 is back", [&] { return !is_drained("n1"); });
  must(run("srun true"));
}

TEST_F(Drain, ABusyNodeDrainsAndItsJobsAreRecordedAndRunOn) {
  start_healthy();
  const int job = submit("", "sleep 600");
  wait_for_events(job, "task.start", 1);
  must(check_with_link(false));
  EXPECT_EQ(state_of("n1"), "MIXED+DRAIN");
  EXPECT_EQ(must(run("squeue -h -o %T")), "RUNNING");
  EXPECT_EQ(history().back().at("jobs"), Json({std::to_string(job)}));
  EXPECT_THAT(must(run("stepmortem node --node n1")), HasSubstr("drained: mlx5_0:1 down"));
}

TEST_F(Drain, JobsAreRecordedWithoutThePluginToo) {
  files().write("plugstack.conf", "");
  start_healthy();
  const int job = submit("", "touch started; sleep 600");
  wait_until("the job runs", [&] { return run("test -e started").status == 0; });
  must(check_with_link(false));
  EXPECT_EQ(history().back().at("jobs"), Json({std::to_string(job)}));
}

TEST_F(Drain, ReportOnlyChangesNoNode) {
  configure("Action=report");
  start_healthy();
  EXPECT_THAT(must(check_with_link(false)), HasSubstr("would drain"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ABadConfigurationChangesNoNode) {
  start_drained();
  configure("DrainAfter=soon");
  const Ran ran = check_with_link(true);
  EXPECT_NE(ran.status, 0);
  EXPECT_THAT(ran.err, testing::ContainsRegex("stepmortem.conf:[0-9]+: .*soon"));
  EXPECT_TRUE(is_drained("n1"));
}

TEST_F(Drain, AFaultThatPassesWithinDrainAfterDrainsNothing) {
  configure("DrainAfter=25");
  start_healthy();
  sysfs("n1").set_link("mlx5_0", false);
  const auto check =
      run_in_background("exec strace -o trace -e clock_nanosleep stepmortem-health --node n1");
  wait_until("the check has seen the fault and waits",
             [&] { return run("grep -q 'tv_sec=[1-5],' trace").status == 0; });
  sysfs("n1").set_link("mlx5_0", true);
  EXPECT_EQ(check->wait_status(check->pid()), 0);
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, AFaultThatLastsDrainAfterDrainsInTheSameRun) {
  configure("DrainAfter=2");
  start_healthy();
  const auto began = uptime();
  must(check_with_link(false));
  EXPECT_TRUE(is_drained("n1"));
  EXPECT_GE(uptime() - began, 2s);
}

TEST_F(Drain, AnothersReasonIsNeitherReplacedNorCleared) {
  start_healthy();
  update("State=DRAIN Reason='bad DIMM'");
  for (const bool up : {false, true}) {
    must(check_with_link(up));
    EXPECT_EQ(reason_of("n1"), "bad DIMM");
    EXPECT_TRUE(is_drained("n1"));
  }
}

TEST_F(Drain, ANodeThatWasResumedIsInServiceLikeAnyOther) {
  start_healthy();
  update("State=DRAIN Reason='bad DIMM'");
  update("State=RESUME");
  EXPECT_THAT(run("stepmortem fleet --json").json().at("other_drains"), IsEmpty());
  must(check_with_link(false));
  EXPECT_THAT(reason_of("n1"), StartsWith("mlx5_0:1 down"));
  must(check_with_link(true));
  EXPECT_THAT(run("stepmortem fleet --json").json().at("drains_by_cause"), IsEmpty());
}

TEST_F(Drain, AnEditedReasonIsNoLongerOurs) {
  start_drained();
  const auto ours = reason_of("n1");
  for (const auto& edited : {ours + " ticket 4711", "keep: " + ours, ours + "\nticket 4711"}) {
    update("State=DRAIN Reason=" + quote(edited));
    must(check_with_link(true));
    EXPECT_TRUE(is_drained("n1")) << edited;
  }
}

TEST_F(Drain, ANodeThatIsDownOrFailingIsLeftAsItIs) {
  start_drained();
  const auto ours = reason_of("n1");
  for (const std::string state : {"FAIL", "DOWN"}) {
    update(format("State={} Reason={}", state, quote(ours)));
    const auto before = state_of("n1");
    for (const bool up : {true, false}) {
      must(check_with_link(up));
      EXPECT_EQ(state_of("n1"), before);
    }
  }
}

TEST_F(Drain, ANodeInMaintenanceIsLeftAsItIs) {
  start_healthy();
  must(run(
      "scontrol create reservation Start=now Duration=60 Flags=MAINT Nodes=n1 Users=$(id -un)"));
  wait_until("maintenance has begun", [&] { return contains(state_of("n1"), "MAINT"); });
  EXPECT_THAT(must(check_with_link(false)), HasSubstr("left the node alone"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ANodeThatAnAdminRebootsComesBackAfterwards) {
  start_drained("RebootProgram=/bin/true");
  must(run("scontrol reboot n1"));
  wait_until("the reboot is issued", [&] { return contains(state_of("n1"), "REBOOT_ISSUED"); });
  must(check_with_link(true));
  EXPECT_THAT(state_of("n1"), testing::AllOf(HasSubstr("DRAIN"), HasSubstr("REBOOT_ISSUED")));

  const int slurmd = std::stoi(files().read("n1.pid"));
  kill(slurmd, SIGKILL);
  const auto issued = wall_time();
  wait_until("a later second has begun", [&] { return wall_time() > issued + 2s; });
  lose_all_state();
  // -b reports a reboot.
  launch("exec slurmd -D -b -N n1 -d " + built("daemons/usr/sbin/slurmstepd-wlm"));
  wait_until("n1 has registered", [&] { return !contains(state_of("n1"), "REBOOT"); });
  ASSERT_TRUE(is_drained("n1"));
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1")) << state_of("n1") << reason_of("n1");
}

TEST_F(Drain, ADisklessNodeThatLostItsAdapterStaysDrained) {
  start_drained();
  lose_all_state();
  sysfs("n1").adapter("mlx5_0").remove();
  EXPECT_THAT(must(run_health_check("n1")), HasSubstr("mlx5_0:1 has not been seen to work again"));
  EXPECT_TRUE(is_drained("n1"));

  sysfs("n1").add_infiniband_port("mlx5_0");
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ADisklessNodeIsNotUndrainedForTheCardThatTookTheName) {
  const FakeCards cards(files(), "root.n1");
  const auto boot_with = [&](const Texts& addresses) {
    lose_all_state();
    cards.clear();
    for (std::size_t card = 0; card < addresses.size(); ++card)
      cards.add_infiniband(format("mlx5_{}", card), addresses[card]);
    must(run_health_check("n1"));
  };
  start(1);
  boot_with({"0000:1a:00.0", "0000:5e:00.0"});
  must(check_with_link(false));
  boot_with({"0000:5e:00.0"});
  EXPECT_TRUE(is_drained("n1"));
  boot_with({"0000:0b:00.0", "0000:1a:00.0", "0000:5e:00.0"});
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ALostCardDrainsByItsAddressUntilItIsBackInAnySlot) {
  const FakeCards cards(files(), "root.n1");
  const auto boot_with = [&](const Texts& addresses) {
    cards.clear();
    for (std::size_t card = 0; card < addresses.size(); ++card)
      cards.add_infiniband(format("mlx5_{}", card), addresses[card]);
    if (addresses.size() == 2) sysfs("n1").adapter("mlx5_0").set("node_guid", "2:c903:0:1");
    must(run_health_check("n1"));
  };
  start(1);
  boot_with({"0000:1a:00.0", "0000:5e:00.0"});
  boot_with({"0000:5e:00.0"});
  EXPECT_EQ(must(run("sinfo -R --noheader --format %20E")), "0000:1a:00.0 missing");
  boot_with({"0000:0b:00.0", "0000:5e:00.0"});
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ACardIsFollowedThroughEveryMoveWhileItsDrainLasts) {
  const FakeCards cards(files(), "root.n1");
  start(1);
  bool is_up = true;
  for (const char* address : {"0000:1a:00.0", "0000:1a:00.0", "0000:2a:00.0", "0000:3a:00.0"}) {
    cards.clear();
    cards.add_infiniband("mlx5_0", address);
    sysfs("n1").adapter("mlx5_0").set("node_guid", "2:c903:0:1");
    must(check_with_link(std::exchange(is_up, false)));
  }
  ASSERT_TRUE(is_drained("n1"));
  must(check_with_link(true));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ADrainForAFunctionEndsWhenItsBondHasBothLegs) {
  const FakeCards cards(files(), "root.n1");
  cards.add_roce_bond("0000:40:00");
  sysfs("n1").interface("eth1").set("carrier", "0").set("bonding_slave/mii_status", "down");
  start(1);
  update("State=DRAIN Reason=" +
         quote(sign_reason({"mlx5_1:1", FaultType::kDown, "DOWN; PCI 0000:40:00.1"})));
  must(run_health_check("n1"));
  EXPECT_TRUE(is_drained("n1"));
  sysfs("n1").interface("eth1").set("carrier", "1").set("bonding_slave/mii_status", "up");
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, TheFirstReleasesDrainForAPlaneEnds) {
  const FakeCards cards(files(), "root.n1");
  cards.add_infiniband("mlx5_1", "0000:1a:00.0");
  cards.add_planes("smi1", "0000:1a:00.0");
  start(1);
  update("State=DRAIN Reason=" +
         quote(sign_reason(
             {"smi1:1", FaultType::kDegraded, "200 Gb/s (1X), expected more than one lane"})));
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ADrainForDropsEndsOnlyOnceTrafficFlows) {
  sysfs("n1").add_infiniband_port("mlx4_0");
  const auto ib0 = sysfs("n1").add_ipoib("ib0", "mlx4_0").set("statistics/tx_packets", "9");
  const auto check_at = [&](const char* dropped, const char* received) {
    ib0.set("statistics/tx_dropped", dropped).set("statistics/rx_packets", received);
    must(run_health_check("n1"));
  };
  start(1);
  for (const char* dropped : {"0", "5", "9", "9"}) check_at(dropped, "9");
  EXPECT_THAT(reason_of("n1"), StartsWith("ib0 not joined"));
  check_at("9", "30");
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, AfterAPowerCutANodeReturnsAsSoonAsItsLinkDoes) {
  configure("ResumeAfter=1h\nBootGrace=1000d");
  start(1);
  must(check_with_link(false));
  EXPECT_TRUE(is_drained("n1"));
  must(check_with_link(true));
  EXPECT_FALSE(is_drained("n1"));

  // Once the link has been up, a fault is no longer part of booting.
  must(check_with_link(false));
  must(check_with_link(true));
  EXPECT_TRUE(is_drained("n1"));
}

TEST_F(Drain, APortThatWasNeverWellDrainsOnlyIfTheSiteSaysSoAndUntilItWorks) {
  sysfs("n1").add_infiniband_port("mlx5_1");
  sysfs("n1").set_link("mlx5_1", false);
  start_healthy();
  EXPECT_FALSE(is_drained("n1"));
  configure("Severity=port.never_active:fail");
  must(run_health_check("n1"));
  EXPECT_THAT(reason_of("n1"), StartsWith("mlx5_1:1"));

  // It no longer looks meant to work, but it has not been seen working either.
  sysfs("n1").leave_uncabled("mlx5_1");
  must(run_health_check("n1"));
  EXPECT_TRUE(is_drained("n1"));
  sysfs("n1").add_infiniband_port("mlx5_1");
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(Drain, ASilentControllerMeansUnknownAndTheNextRunCarriesOn) {
  start_healthy("MessageTimeout=2");
  const int controller = std::stoi(files().read("slurmctld.pid"));
  kill(controller, SIGSTOP);
  const Ran ran = check_with_link(false);
  kill(controller, SIGCONT);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("unknown"));
  wait_until("a later run has drained n1", [&] {
    run_health_check("n1");
    return is_drained("n1");
  });
}

TEST_F(Drain, ASteadyHealthyRunAndCheckOnlyNeverCallSlurm) {
  start_healthy();
  for (const char* command : {"bin/scontrol", "bin/sinfo"})
    files().write_script(command, "touch " + files().path("called"));
  configure("SlurmBinDir=" + files().path("bin"));
  must(run_health_check("n1"));
  sysfs("n1").set_link("mlx5_0", false);
  EXPECT_EQ(run("stepmortem-health --node n1 --check-only").status, 2);
  EXPECT_NE(run("test -e called").status, 0);

  run_health_check("n1");
  EXPECT_EQ(run("test -e called").status, 0);
}

TEST_F(Drain, OverlappingRunsDrainOnce) {
  start_healthy();
  sysfs("n1").set_link("mlx5_0", false);
  must(run("seq 6 | SLURMD_NODENAME=n1 xargs -P6 -I{} ./health"));
  const Texts actions = each(history(), "action");
  EXPECT_EQ(std::count(actions.begin(), actions.end(), "drain"), 1);
}

TEST_F(Drain, NothingIsUndrainedWhileTheChainedProgramFails) {
  configure("Chain=" + files().write_script(
                           "nhc", format("cd {}; echo $SLURMD_NODENAME >> ran; ! test -e fail",
                                         files().path())));
  start_drained();
  files().write("fail", "");
  check_with_link(true);
  EXPECT_TRUE(is_drained("n1"));
  files().remove("fail");
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
  EXPECT_EQ(files().read("ran"), "n1\nn1\nn1\nn1\n");
}

TEST_F(Drain, AChainedProgramThatHangsIsEndedAndTheDrainStillHappens) {
  start_healthy();
  configure("Chain=" + files().write_script("nhc", format("echo $$ > {}; trap '' TERM; sleep 600",
                                                          files().path("nhc.pid"))));
  EXPECT_THAT(check_with_link(false).err, HasSubstr("did not finish in time"));
  EXPECT_TRUE(is_drained("n1"));
  EXPECT_FALSE(is_alive(std::stoi(files().read("nhc.pid"))));
}

TEST_F(Drain, AWithheldDrainIsLoud) {
  configure(format(
      "MaxDrain=0\nMetricsFile={}\nOnWithheld={}", files().path("metrics.prom"),
      files().write_script("tell", format("echo $STEPMORTEM_REASON >> {}", files().path("told")))));
  start_healthy();
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(must(check_with_link(false)), HasSubstr("withheld"));
  EXPECT_FALSE(is_drained("n1"));
  EXPECT_THAT(split(trim(files().read("told")), '\n'), ElementsAre(StartsWith("mlx5_0:1 down")));
  EXPECT_THAT(files().read("metrics.prom"), HasSubstr("\nstepmortem_drain_withheld 1\n"));
}

TEST_F(Drain, MaxDrainHoldsWhen32NodesFailAtOnce) {
  configure("MaxDrain=4");
  for (int node = 1; node <= 32; ++node) {
    sysfs(format("n{}", node)).add_infiniband_port("mlx5_0").set("state", "1: DOWN");
  }
  start(32);
  const auto run_everywhere = [&] {
    must(run("seq 32 | xargs -P32 -I{} env -i SLURMD_NODENAME=n{} ./health"));
    return must(run("sinfo --Node --noheader --states drain --format %N"));
  };
  run_everywhere();
  run_everywhere();
  const auto drained = run_everywhere();
  EXPECT_EQ(words(drained).size(), 4U) << drained;
  for (int round = 0; round < 4; ++round) EXPECT_EQ(run_everywhere(), drained);
}

}  // namespace
}  // namespace stepmortem::test
