// What the health check does about the node's logs.
#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

constexpr const char* kFatal =
    "mlx5_core 0000:3b:00.0: poll_health:834:(pid 0): Fatal error 1 detected";
constexpr const char* kLbug = "LustreError: 3411:0:(o2iblnd_cb.c:1107:kiblnd_tx_complete()) LBUG";
constexpr const char* kAssertion =
    "LustreError: 3411:0:(o2iblnd_cb.c:1107:kiblnd_tx_complete()) ASSERTION( tx->tx_sending > 0 ) "
    "failed: ";

class LogDrain : public ClusterTest {
 protected:
  LogDrain() {
    configure("DrainAfter=1\nResumeAfter=0");
    node.add_infiniband_port("mlx5_0");
    node.add_pci_function("mlx5_0", "0000:3b:00.0");
    set_boot("11111111");
  }
  void set_boot(const std::string& id) {
    files().write("root.n1/proc/sys/kernel/random/boot_id", id);
  }
  bool drained_after_a_run() {
    must(run_health_check("n1"));
    return is_drained("n1");
  }
  Texts check() { return judged(run("stepmortem-health --node n1 --check-only --json").json()); }

  FakeSysfs node = sysfs("n1");
};

TEST_F(LogDrain, AFatalErrorDrainsUntilTheAdapterWorksAndAnOldOneNever) {
  start(1);
  node.log_in_kernel(kFatal);
  EXPECT_FALSE(drained_after_a_run());
  node.log_in_kernel(kFatal);
  for (int look = 0; look < 2; ++look) EXPECT_THAT(check(), ElementsAre("hca.fatal fail node"));
  EXPECT_TRUE(drained_after_a_run());  // Looking did not use the line up.
  EXPECT_THAT(reason_of("n1"), StartsWith("mlx5_0 fatal: "));
  node.set_link("mlx5_0", false);
  EXPECT_TRUE(drained_after_a_run());
  node.set_link("mlx5_0", true);
  EXPECT_FALSE(drained_after_a_run());
}

TEST_F(LogDrain, AGpuFaultWarnsUnlessTheSiteOptsInAndThenLastsUntilTheNextBoot) {
  const auto log_xid = [&](int xid) {
    node.log_in_kernel(format("NVRM: Xid (PCI:0000:5e:00): {}, pid=9, name=secret, Ch 1", xid));
  };
  start(1);
  EXPECT_FALSE(drained_after_a_run());
  log_xid(79);
  EXPECT_THAT(check(), ElementsAre("gpu.fault warn node"));
  EXPECT_FALSE(drained_after_a_run());
  configure("Severity=gpu.fault:fail");
  for (const int harmless : {13, 31, 43, 45, 63, 94, 109}) log_xid(harmless);
  node.log_in_kernel("a[1]: said NVRM: Xid (PCI:0000:5e:00): 79, as a task's name might");
  EXPECT_FALSE(drained_after_a_run());
  log_xid(79);
  EXPECT_TRUE(drained_after_a_run());
  EXPECT_THAT(reason_of("n1"),
              testing::AllOf(StartsWith("gpu.fault logged: "), Not(HasSubstr("secret"))));
  EXPECT_TRUE(drained_after_a_run());
  // After a reset, an admin's resume holds.
  must(run(
      "stepmortem-health --node n1 --forget gpu.fault; scontrol update NodeName=n1 State=RESUME"));
  EXPECT_FALSE(drained_after_a_run());
  log_xid(48);
  EXPECT_TRUE(drained_after_a_run());
  must(run("rm -r run.n1 root.n1/dev/kmsg"));
  set_boot("22222222");
  EXPECT_FALSE(drained_after_a_run());
}

TEST_F(LogDrain, ASitesOwnKindDrainsOnlyWhenSeverityNamesIt) {
  const auto rules =
      files().write("site.rules",
                    "[rule fan]\nkind = site.fan\nseverity = fail\nblame = node\nmatch = fan has "
                    "stopped\nsummary = No fan\nnext = Call.\n");
  configure("RulesFile=" + rules);
  start(1);
  EXPECT_FALSE(drained_after_a_run());
  node.log_in_kernel("cooling: fan has stopped");
  EXPECT_FALSE(drained_after_a_run());
  configure("Severity=site.fan:fail");
  node.log_in_kernel("cooling: fan has stopped");
  EXPECT_TRUE(drained_after_a_run());
  EXPECT_FALSE(drained_after_a_run());
  configure("Severity=site.fna:fail");
  const Ran typo = run("stepmortem-health --node n1 --check-only");
  EXPECT_EQ(typo.status, 3);
  EXPECT_THAT(typo.err, HasSubstr("unknown kind 'site.fna'"));
}

TEST_F(LogDrain, AnLbugDrainsAtOnceAndUntilTheNextBoot) {
  configure("DrainAfter=1h");
  start(1);
  EXPECT_FALSE(drained_after_a_run());
  node.log_in_kernel(kLbug);
  EXPECT_TRUE(drained_after_a_run());
  EXPECT_THAT(reason_of("n1"), StartsWith("Lustre LBUG: "));
  EXPECT_TRUE(drained_after_a_run());
  must(run("rm -r run.n1 spool.n1"));
  EXPECT_TRUE(drained_after_a_run());
  must(run("rm -r run.n1 root.n1/dev/kmsg"));
  set_boot("22222222");
  EXPECT_FALSE(drained_after_a_run());
}

TEST_F(LogDrain, LustresCatastropheFlagDrainsWithoutALine) {
  start(1);
  files().write("root.n1/sys/kernel/debug/lnet/catastrophe", "1\n");
  EXPECT_TRUE(drained_after_a_run());
}

TEST_F(LogDrain, NothingElseDoes) {
  start(1);
  EXPECT_FALSE(drained_after_a_run());
  node.log_in_kernel(
      "mlx5_core 0000:98:00.0: poll_health:834:(pid 0): Fatal error 1 detected");  // An Ethernet
                                                                                   // card.
  node.log_in_kernel(
      "LustreError: 167-0: work-OST0007-osc-ffff8881: This client was evicted by work-OST0007; in "
      "progress operations using this service will fail.");
  node.log_in_kernel(
      std::string("x[77]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 6 in ") +
      kFatal);
  files().append("root.n1/dev/kmsg",
                 format("12,900,5000000,-;{}\n", kLbug));  // Written by a program.
  files().append("root.n1/var/adm/ras/mmfs.log.latest",
                 format("2026-03-02_14:02:10.123+0000: [E] {}\n", kLbug));
  EXPECT_THAT(check(), ElementsAre("hca.fatal warn node", "lustre.evicted warn unknown"));
  EXPECT_FALSE(drained_after_a_run());
}

TEST_F(LogDrain, APanicIsRecordedOnceAgainstTheStepsThatItCutOff) {
  start(1);
  must(run("srun true; srun true"));
  wait_for_events(2, "step.end", 1);
  // As the spool is after a panic during job 2.
  must(
      run("sed -i \"s/$(cat /proc/sys/kernel/random/boot_id)/earlier/\" spool.n1/jobs/*/*; sed -i "
          "'/task.exit\\|step.end/d' spool.n1/jobs/2/*"));
  files().write("root.n1/var/crash/127.0.0.1-2026-03-02/vmcore-dmesg.txt",
                format("[ 812.100000] {}\n[ 812.100001] {}\n[ 812.100002] Call Trace:\n[ "
                       "812.100003]  ? stale_frame+0x1/0x2\n"
                       "[ 812.100004]  kiblnd_scheduler+0xa1/0xf0 [ko2iblnd]\n[ 812.100005] Kernel "
                       "panic - not syncing: LBUG\n",
                       kAssertion, kLbug));
  EXPECT_FALSE(drained_after_a_run());
  must(run("rm -r run.n1"));
  EXPECT_FALSE(drained_after_a_run());

  const Json summary = show(2).json();
  EXPECT_EQ(summary.at("verdict").at("blame"), "node");
  EXPECT_THAT(text_at(summary.at("verdict"), "summary"), HasSubstr("tx->tx_sending > 0"));
  EXPECT_THAT(to_line(summary),
              testing::AllOf(HasSubstr("kiblnd_scheduler"), Not(HasSubstr("stale_frame"))));
  EXPECT_EQ(events(2, "log").size(), 1U);
  EXPECT_THAT(events(1, "log"), IsEmpty());
  EXPECT_EQ(must(run("stepmortem node --node n1 | grep -c 'found in .*LBUG'")), "1");
}

}  // namespace
}  // namespace stepmortem::test
