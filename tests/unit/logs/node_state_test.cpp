#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/logs/job_output.h"
#include "common/logs/node/lustre_state.h"
#include "healthcheck/observe/previous_panic.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

class NodeState : public testing::Test {
 protected:
  NodeState() { config.sys_root = tree.root(); }

  void add_import(int index, const std::vector<std::string>& states) {
    const std::string directory = format("/proc/fs/lustre/osc/work-OST000{}-osc-ffff", index);
    std::string text = format("current_state: {}\nstate_history:\n", states.back());
    for (const auto& state : states) text += format(" - [ 1700000000, {} ]\n", state);
    tree.write(directory + "/state", text);
    tree.write(directory + "/import",
               "import:\n    connection:\n       current_connection: \"10.9.1.2@o2ib\"\n");
  }

  void write_dump(const std::string& name, const std::string& text, time_t written_at = 1000) {
    const timespec times[] = {{written_at, 0}, {written_at, 0}};
    ASSERT_EQ(utimensat(AT_FDCWD, tree.write(name, text).c_str(), times, 0), 0);
  }

  PreviousPanics panics() const { return find_previous_panics(config, deadline); }
  Result<LogReading> read_output(const std::string& path, std::uint64_t offset = 0) const {
    auto answer = read_job_output(load_output_rules(config), {path, geteuid(), offset});
    if (!answer) return answer.error();
    return distrust(std::move(*answer)).reading;
  }

  const std::string lbug_start =
      "<0>[9.000001] LustreError: 51:0:(a.c:4:f()) ASSERTION( x ) failed:\n"
      "<0>[9.000002] LustreError: 51:0:(a.c:4:f()) LBUG\n";
  const std::string lbug_end =
      "<4>[9.000003]  f+0x1/0x2 [osc]\n<0>[9.000004] Kernel panic - not syncing: LBUG\n";
  const std::string sysrq = "[20.000000] Kernel panic - not syncing: sysrq triggered crash\n";
  const std::string assertion = "app: a.c:3: main: Assertion `x' failed.\n";
  ScratchTree tree;
  Config config;
  Deadline deadline = Deadline::after(std::chrono::seconds(60));
};

TEST_F(NodeState, HealthyOrAbsentLustreGivesNothing) {
  EXPECT_FALSE(has_lustre(config));
  EXPECT_EQ(kinds_of(read_lustre_state(config)), "");
  tree.write("/sys/fs/lustre/health_check", "healthy\n");
  tree.write("/sys/kernel/debug/lnet/catastrophe", "0\n");
  add_import(0, {"DISCONN", "CONNECTING", "FULL"});
  add_import(1, {"FULL", "IDLE", "CONNECTING"});
  add_import(2, {"CONNECTING", "DISCONN"});
  tree.write("/sys/fs/lustre/osc/work-OST0002-osc-ffff/active", "0\n");
  EXPECT_TRUE(has_lustre(config));
  EXPECT_EQ(kinds_of(read_lustre_state(config)), "");
}

TEST_F(NodeState, EitherWitnessOfAnLbugGivesOneFinding) {
  tree.write("/sys/fs/lustre/health_check", "LBUG\n");
  EXPECT_EQ(only_finding(read_lustre_state(config)).kind, "lustre.lbug");
  tree.write("/sys/kernel/debug/lnet/catastrophe", "1\n");
  EXPECT_EQ(values_of(only_finding(read_lustre_state(config)), "witness"), "witness=catastrophe");
}

TEST_F(NodeState, OtherLustreTroubleIsAWarningForEachObject) {
  tree.write("/sys/fs/lustre/health_check", "NOT HEALTHY\n");
  tree.write("/sys/kernel/debug/lnet/nis",
             "nid status alive\n0@lo up 0\n10.9.0.4@o2ib down -1\n10.9.0.4@o2ib down -1\n");
  add_import(0, {"FULL", "DISCONN", "CONNECTING"});
  add_import(1, {"FULL", "DISCONN", "CONNECTING"});
  add_import(2, {"CONNECTING", "EVICTED"});
  const auto findings = read_lustre_state(config);
  ASSERT_EQ(kinds_of(findings),
            "lustre.unhealthy lnet.interface_down lustre.connection_lost lustre.evicted");
  EXPECT_EQ(findings[2].count, 2U);
  EXPECT_EQ(values_of(findings[2], "peer target"), "peer=10.9.1.2@o2ib target=work-OST0000");
  for (const auto& finding : findings) EXPECT_EQ(finding.severity, Severity::kWarn);
}

TEST_F(NodeState, APanicKeepsItsIdWhereverItIsStored) {
  write_dump("/sys/fs/pstore/dmesg-efi-101", "Panic#1 Part1\n" + lbug_end);
  write_dump("/sys/fs/pstore/dmesg-efi-102", "Panic#1 Part2\n" + lbug_start);
  const auto first = panics().panics;
  ASSERT_EQ(first.size(), 1U);
  EXPECT_EQ(first[0].finding.kind, "lustre.lbug");
  EXPECT_EQ(values_of(first[0].finding, "assertion call_trace previous_boot"),
            R"(assertion=x call_trace=["f+0x1/0x2 [osc]"] previous_boot=true)");
  write_dump("/var/lib/systemd/pstore/17/001/dmesg.txt", lbug_start + lbug_end, 2000);
  write_dump("/var/crash/127.0.0.1-2025/vmcore-dmesg.txt",
             quiet_lines(900000) + lbug_start + lbug_end, 3000);
  const auto again = panics().panics;
  ASSERT_EQ(again.size(), 1U);
  EXPECT_EQ(again[0].id, first[0].id);
}

TEST_F(NodeState, PanicsAreListedNewestFirst) {
  write_dump("/var/crash/202501/dmesg.202501", lbug_start + lbug_end, 1000);
  write_dump("/var/lib/systemd/pstore/dmesg-ramoops-0", "Panic#1 Part1\n" + sysrq, 2000);
  write_dump("/sys/fs/pstore/dmesg-ramoops-1", "Oops#1 Part1\n[3.000000] Oops: 0000 [#1] SMP\n",
             3000);
  const auto found = panics().panics;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].finding.kind, "kernel.panic");
  EXPECT_EQ(found[0].written_at, std::chrono::seconds(2000));
  EXPECT_NE(found[0].id, found[1].id);
}

TEST_F(NodeState, LinesForgedBeforeAPanicAreNotItsCause) {
  write_dump("/var/crash/1/vmcore-dmesg.txt", lbug_start + lbug_end + sysrq);
  ASSERT_EQ(panics().panics.size(), 1U);
  EXPECT_EQ(values_of(panics().panics[0].finding, "panic function"),
            "panic=sysrq triggered crash function=-");
}

TEST_F(NodeState, ADumpThatAUserCouldHaveWrittenIsIgnored) {
  const std::string path = tree.write("/var/crash/1/vmcore-dmesg.txt", sysrq);
  ASSERT_EQ(panics().panics.size(), 1U);
  ASSERT_EQ(geteuid() == 0 ? chown(path.c_str(), 65534, 65534) : chmod(path.c_str(), 0666), 0);
  EXPECT_TRUE(panics().panics.empty());
}

TEST_F(NodeState, JobOutputYieldsOnlyWhatRulesForProgramsCapture) {
  const auto reading = read_output(
      tree.write("/out", "secret one\n" + assertion + "secret two\n" + lbug_start + lbug_end +
                             "mlx4_core 0000:05:00.0: Internal error detected:\n"
                             "NET/IB : mlx5_2:1 async fatal event: local catastrophic error\n"));
  ASSERT_TRUE(reading) << reading.error().message;
  EXPECT_EQ(kinds_of(reading->findings), "process.assert");
  EXPECT_FALSE(contains(to_line(to_json(*reading)), "secret"));
}

TEST_F(NodeState, OnlyTheTailOfThisStepsOutputIsRead) {
  const std::string path = tree.write("/out", assertion);
  EXPECT_EQ(kinds_of(read_output(path, assertion.size()).value_or({}).findings), "");
  tree.append("/out", quiet_lines(300000) + "srun: error: cn7: task 1: Killed\n");
  const auto reading = read_output(path).value_or({});
  EXPECT_EQ(kinds_of(reading.findings), "mpi.rank_died");
  EXPECT_EQ(join(reading.notices, ""), "only the last 256 KiB of the output were read");
}

TEST_F(NodeState, JobOutputThatIsNoFileIsRefused) {
  const std::string path = tree.root() + "/fifo";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_TRUE(ends_with(read_output(path).error().message, "not a regular file"));
}

TEST(JobOutputAnswer, CannotCarryAKindThatDrains) {
  const LogReading answer{{Finding(kind::kHcaFatal, "", ""), Finding(kind::kOom, "", "")}};
  EXPECT_EQ(kinds_of(distrust({answer}).reading.findings), "process.oom");
}

}  // namespace
}  // namespace stepmortem
