// What an admin sees of other nodes from a login node: show --collect, fleet and node NAME.
#include "tests/cluster/site_test.h"
#include "tests/support/fake_cards.h"
#include "tests/support/simulated_fabric.h"

namespace stepmortem::test {
namespace {

class FromLogin : public SiteTest {
 protected:
  FromLogin() { configure("DrainAfter=0\nMaxDrain=100%"); }

  void kill_slurmd(const std::string& node) const {
    must(run(format("kill -KILL $(cat {}.pid)", node)));
  }
  // "n1 ok" for each node.
  Texts statuses(const std::string& options = "", int uid = 0) const {
    const Json fleet = on_login("fleet --json " + options, uid).json();
    return transformed(fleet.at("nodes"), [](const Json& node) {
      return format("{} {}{}", text_at(node, "node"), text_at(node, "status"),
                    node.at("silent") == true ? " silent" : "");
    });
  }
};

TEST_F(FromLogin, CollectNeedsNoArchiveAndReachesNodesThatAreDrainedOrHaveNoSlurmd) {
  start_recorded(3);
  ticket("-N3", "srun sh -c '[ $SLURMD_NODENAME != n2 ] || exec crasher'");
  must(run("scontrol update NodeName=n2 State=DRAIN Reason=test"));
  EXPECT_THAT(must(on_login("show 1")), HasSubstr("--collect"));
  EXPECT_EQ(collected(job), show(job).json());
  must(on_login("bundle 1 -o b.tar.gz --collect"));
  EXPECT_EQ(told(run("stepmortem show --json b.tar.gz").json()), told(show(job).json()));
  EXPECT_EQ(on_login("show 1 --collect -w n[1-2] --json").json().at("silent_nodes"), "n3");

  kill_slurmd("n3");
  EXPECT_EQ(collected(job), show(job).json());
  EXPECT_THAT(on_login("show 1 --collect", kAnn).err, HasSubstr("only root"));
  EXPECT_THAT(on_login("show 77 --collect").err, HasSubstr("no record of job 77"));
}

TEST_F(FromLogin, CollectFindsAnArraysTaskAndAJobThatSlurmHasForgotten) {
  start_recorded(2);
  submit("-w n2 --array 3-4", "exit $SLURM_ARRAY_TASK_ID");
  summary_of(1);
  summary_of(2);
  EXPECT_THAT(must(on_login("show 1_3 --collect")),
              HasSubstr("Cause: the batch script exited with status 3"));
  must(run("kill -KILL $(cat slurmctld.pid)"));
  launch("exec slurmctld -D -c");
  wait_until("the controller is back",
             [&] { return contains(run("squeue -j 2 2>&1").out, "Invalid job id"); });
  EXPECT_THAT(must(on_login("show 2 --collect")), HasSubstr("status 3"));
}

TEST_F(FromLogin, WithoutAnArchiveFleetAsksTheNodesWhenToldTo) {
  start_recorded(4);
  for (const char* node : {"n1", "n2", "n3"}) must(run_health_check(node));
  for (const char* node : {"n2", "n3"}) {
    sysfs(node).set_link("mlx5_0", false);
    must(run_health_check(node));
  }
  must(run("scontrol update NodeName=n1 State=DRAIN Reason=$'new \\e[2Jfan'"));
  EXPECT_THAT(statuses("--collect"),
              ElementsAre("n1 ok", "n2 fail", "n3 fail", "n4 unknown silent"));
  EXPECT_THAT(
      must(on_login("fleet --collect")),
      AllOf(StartsWith("4 nodes: 2 fail, 1 unknown, 1 ok"), HasSubstr("n[2-3]: mlx5_0:1 down"),
            HasSubstr("2  mlx5_0:1 down: n[2-3]"), HasSubstr("n4: no run is known"),
            HasSubstr("fan: n1"), Not(HasSubstr("\x1b"))));
  must(run(format("scontrol update NodeName=n3 State=DRAIN Reason={}",
                  quote("ticket 7: " + reason_of("n3")))));
  EXPECT_THAT(each(on_login("fleet --json").json().at("drains_by_cause"), "nodes"),
              ElementsAre("n2"));
  EXPECT_EQ(on_login("node n2 --collect --json").json(),
            run("stepmortem node --node n2 --json").json());
  EXPECT_THAT(must(on_login("node n2 --collect")), HasSubstr("drained: mlx5_0:1 down"));
  EXPECT_EQ(on_login("node ../n2").status, 2);
  EXPECT_THAT(on_login("node n9 --collect").err, HasSubstr("Slurm has no such node"));
}

TEST_F(FromLogin, TheArchiveTellsOfADeadNodeAndOfWhatCameBeforeItsReboot) {
  use_archive();
  configure("AdminGroup=bin");
  start_recorded(2);
  for (const char* node : {"n1", "n2"}) must(run_health_check(node));
  sysfs("n2").set_link("mlx5_0", false);
  must(run_health_check("n2"));
  kill_slurmd("n2");
  wait_until("the reports are archived", [&] {
    return statuses("", kBob) == Texts{"n1 ok", "n2 fail"};
  });
  EXPECT_THAT(statuses(), ElementsAre("n1 ok", "n2 fail"));

  must(run("rm -r spool.n2/node"));
  sysfs("n2").set_link("mlx5_0", true);
  must(run_health_check("n2"));
  wait_until("the history has both",
             [&] { return contains(on_login("node n2", kBob).out, "status ok"); });
  configure("RemoteCommand=false");
  const Ran history = on_login("node n2 --collect");
  EXPECT_THAT(history.out, HasSubstr("drained: mlx5_0:1 down"));
  EXPECT_THAT(history.err, HasSubstr("no answer from n2"));

  must(run(R"(sed -i -E 's/"time_us":[0-9]+/"time_us":1/' archive/nodes/*/n2.report.jsonl)"));
  EXPECT_THAT(statuses(), ElementsAre("n1 ok", "n2 unknown silent"));
  // A report from the future would otherwise stay fresh for as long.
  must(run(R"(sed -i 's/"time_us":/&9/' archive/nodes/*/n1.report.jsonl)"));
  EXPECT_THAT(statuses(), ElementsAre("n1 unknown silent", "n2 unknown silent"));
}

TEST_F(FromLogin, ANodeWithoutADiskGetsItsLearnedPortsBackFromTheArchive) {
  use_archive();
  start_recorded(1);
  const auto reboot = [&] {
    files().remove("spool.n1/state");
    must(run("rm run.n1/{health,ports,archived-ports,report}.*"));
    start_recorder("n1");
    wait_until("the recorder has looked",
               [&] { return run("ls run.n1/archived-ports.*").status == 0; });
  };
  const auto wait_for_archive = [&](const char* test) {
    wait_until("the ports are archived", [&] {
      must(run_health_check("n1"));
      return run(format("grep {} archive/nodes/*/n1.ports.json", test)).status == 0;
    });
  };
  sysfs("n1").add_infiniband_port("mlx5_1");
  wait_for_archive("mlx5_1");

  sysfs("n1").leave_uncabled("mlx5_1");
  reboot();
  must(run_health_check("n1"));
  EXPECT_THAT(reason_of("n1"), StartsWith("mlx5_1:1 down"));

  const auto status_after_reboot = [&] {
    reboot();
    return run("stepmortem-health --check-only --node n1").status;
  };
  must(run("stepmortem-health --node n1 --forget mlx5_1"));
  wait_for_archive("-v mlx5_1");
  EXPECT_EQ(status_after_reboot(), 0);

  // The name passes to another machine, as in a cloud.
  sysfs("n1").set_link("mlx5_1", true);
  wait_for_archive("mlx5_1");
  sysfs("n1").leave_uncabled("mlx5_1");
  files().write("root.n1/sys/class/dmi/id/product_uuid", "another\n");
  EXPECT_EQ(status_after_reboot(), 0);
}

TEST_F(FromLogin, FleetNamesTheNodeThatCameUpUnlikeItsSiblings) {
  start_recorded(4);
  for (const char* node : {"n1", "n2", "n3", "n4"}) {
    const bool is_odd = node[1] == '3';
    sysfs(node)
        .port("mlx5_0")
        .set("pkeys/0", "0xffff")
        .set("pkeys/1", is_odd ? "0x0003" : "0x8003");
    sysfs(node).add_ipoib("ib0", "mlx5_0").set("mtu", is_odd ? "2044" : "4092");
    sysfs(node).add_pci_function("mlx5_0", "0000:1a:00.0");
    for (int gpu = 0; gpu < (node[1] == '4' ? 1 : 2); ++gpu) {
      SysfsDirectory(files(), format("root.{}/sys/bus/pci/devices/0000:4{}:00.0", node, gpu))
          .set("class", "0x030200")
          .set("vendor", "0x10de")
          .set("device", "0x2330")
          .set("current_link_width", is_odd && gpu == 1 ? "8" : "16");
    }
    if (is_odd) sysfs(node).port("mlx5_0").set("rate", "100 Gb/sec (4X EDR)");
    must(run_health_check(node));
  }
  EXPECT_THAT(
      must(on_login("fleet --collect")),
      AllOf(StartsWith("4 nodes: 4 ok"),
            HasSubstr("n3: GPU PCIe width x8 on 0000:41:00.0, siblings x16; MTU 2044 on ib0, "
                      "siblings 4092; full P_Keys 0xffff on mlx5_0:1, siblings 0x8003+0xffff; "
                      "rate 100 Gb/s on mlx5_0:1, siblings 200 Gb/s\n"),
            HasSubstr("n4: GPUs 1, siblings 2"), Not(HasSubstr("Groups"))));
}

TEST_F(FromLogin, FleetComparesTheFirmwareWidthAndGidIndexOfRoceCards) {
  start(3);
  for (const char* node : {"n1", "n2", "n3"}) {
    const bool is_odd = node[1] == '2';
    const FakeCards cards(files(), format("root.{}", node));
    SysfsDirectory port = cards.add_roce("mlx5_0", "0000:1a:00.0", "eth0");
    sysfs(node).adapter("mlx5_0").set("fw_ver", is_odd ? "22.36.1010" : "22.39.2048");
    if (is_odd) {
      cards.function("0000:1a:00.0").set("current_link_width", "8");
      port.set("gid_attrs/types/2", "RoCE v2").set("gid_attrs/types/3", "IB/RoCE v1");
    }
    must(run_health_check(node));
  }
  EXPECT_THAT(must(on_login("fleet --collect")),
              HasSubstr("n2: GID index 2 on mlx5_0:1, siblings 3; adapter PCIe width x8 on mlx5_0, "
                        "siblings x16; firmware 22.36.1010 on mlx5_0, siblings 22.39.2048"));
}

TEST_F(FromLogin, DrainsAreGroupedByTheSwitchThatTheNodesHaveLearned) {
  const SimulatedFabric fabric;
  configure(fabric.settings());
  start(2);
  for (const char* node : {"n1", "n2"}) {
    const auto check = fabric.on(node, format("stepmortem-health --node {}", node));
    fabric.join(node);
    must(run(check));
    FakeSysfs(fabric.files(), node).set_link("ibsim0", false);
    must(run(check));
  }
  EXPECT_EQ(to_line(on_login("fleet --collect --json").json().at("drains_by_switch")),
            R"([{"count":2,"nodes":"n[1-2]","switch":"leaf1"}])");
}

TEST_F(FromLogin, ALookAtAWarnedNodeLeavesItWarnedAndAFailedGpuStaysReported) {
  configure("ErrorRate=symbol_error:1");
  start_recorded(2);
  sysfs("n2").log_in_kernel("booted");
  for (const char* node : {"n1", "n2"}) must(run_health_check(node));
  sysfs("n1").port("mlx5_0").set("counters/symbol_error", "5000");
  sysfs("n2").log_in_kernel("NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.");
  const auto look = [&](const char* node) {
    return run(format("stepmortem-health --check-only --node {}", node)).status;
  };
  for (int round = 0; round < 2; ++round) EXPECT_EQ(look("n1"), 1);
  for (const char* node : {"n1", "n2", "n2", "n2"}) must(run_health_check(node));
  EXPECT_EQ(look("n1"), 0);
  EXPECT_EQ(look("n2"), 1);
  EXPECT_THAT(statuses("--collect"), ElementsAre("n1 warn", "n2 warn"));
  EXPECT_FALSE(is_drained("n2"));

  must(run("stepmortem-health --node n2 --forget gpu.fault"));
  for (const char* node : {"n1", "n2"}) must(run_health_check(node));
  EXPECT_THAT(statuses("--collect"), ElementsAre("n1 ok", "n2 ok"));
}

TEST_F(FromLogin, TheDoctorAsksOnlyForWhatALoginNodeNeeds) {
  use_archive();
  start(1);
  EXPECT_THAT(on_login("doctor").out, HasSubstr("fail  ArchiveDir"));
  must(run("mkdir archive"));
  EXPECT_THAT(must(on_login("doctor")),
              AllOf(HasSubstr("as a login node"), Not(HasSubstr("recorder"))));
  files().link("root.login/etc/systemd/system/timers.target.wants/stepmortem-annotate.timer",
               "unit");
  EXPECT_THAT(on_login("doctor").out, HasSubstr("fail  annotate: this cluster has no slurmdbd"));
}

}  // namespace
}  // namespace stepmortem::test
