#include "common/logs/node/node_logs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

constexpr const char* kGpfsLog = "/var/adm/ras/mmfs.log.latest";
constexpr std::string_view kFatal = "mlx4_core 0000:05:00.0: Internal error detected:";
constexpr std::string_view kLbug = "LustreError: 51:0:(a.c:4:f()) LBUG";

class NodeLogs : public testing::Test {
 protected:
  NodeLogs() { config.sys_root = tree.root(); }

  void printk(std::string_view text, int priority = 3, char flag = '-') {
    tree.append("/dev/kmsg",
                format("{},{},5000000,{};{}\n SUBSYSTEM=pci\n", priority, sequence++, flag, text));
  }

  static std::string overdue(int node) {
    return format(
        "2025-03-04_10:11:12.000+0000: [N] Node 10.7.0.{} (n) lease renewal is overdue.\n", node);
  }

  // Through JSON, as from one run of the health check to the next.
  LogReading read(Duration time = std::chrono::seconds(60)) {
    auto reading = read_json<LogReading>(
        parse_object(to_line(to_json(read_node_logs(config, cursor, Deadline::after(time))))));
    cursor = reading.cursor;
    return reading;
  }

  std::string new_peers() {
    std::vector<std::string> peers;
    for (const auto& finding : read().findings) {
      peers.insert(peers.end(), finding.count, text_at(finding.fields, "peer"));
    }
    return join(peers, " ");
  }

  void rename_in_tree(const std::string& from, const std::string& to) {
    ASSERT_EQ(rename((tree.root() + from).c_str(), (tree.root() + to).c_str()), 0);
  }

  ScratchTree tree;
  Config config;
  LogCursor cursor;
  int sequence = 0;
};

TEST_F(NodeLogs, AbsentLogsAreNoFaultAndAllTheirLaterLinesAreNew) {
  EXPECT_TRUE(read().notices.empty());
  printk(kFatal);
  tree.append(kGpfsLog, overdue(1));
  EXPECT_EQ(kinds_of(read().findings), "hca.fatal gpfs.expel");
}

TEST_F(NodeLogs, WhatPrecedesTheFirstRunIsNotNew) {
  printk(kFatal);
  tree.append(kGpfsLog, overdue(1));
  const auto first = read();
  EXPECT_EQ(kinds_of(first.findings), "");
  EXPECT_EQ(kinds_of(first.earlier), "hca.fatal gpfs.expel");
  const auto second = read();
  EXPECT_EQ(kinds_of(second.findings) + kinds_of(second.earlier), "");
}

TEST_F(NodeLogs, ANewLineCountsOnceAndNamesItsAdapter) {
  printk("boot");
  read();
  printk(kFatal);
  printk("mlx4_core 0000:05:00.0: device is going to be reset");
  const auto finding = only_finding(read().findings);
  EXPECT_EQ(finding.count, 1U);
  EXPECT_EQ(values_of(finding, "device first"), "device=0000:05:00.0 first=5.000000");
  EXPECT_EQ(kinds_of(read().findings), "");
}

TEST_F(NodeLogs, AWindowHoldsOnlyWhatCameAfterItsStart) {
  printk(kFatal);
  tree.append(kGpfsLog, overdue(1));
  cursor = KernelLogEnd(config).now(Deadline::after(std::chrono::seconds(60)));
  cursor.gpfs = *find_end_of_gpfs_log(config);
  printk("LustreError: 51:0:(a.c:4:f()) ASSERTION( x ) failed:");
  printk(kLbug);
  printk(" f+0x1/0x2 [osc]");
  tree.append(kGpfsLog, overdue(2));
  const auto findings = read().findings;
  ASSERT_EQ(kinds_of(findings), "lustre.lbug gpfs.expel");
  EXPECT_EQ(values_of(findings[0], "assertion call_trace"),
            R"(assertion=x call_trace=["f+0x1/0x2 [osc]"])");
  EXPECT_EQ(values_of(findings[1], "peer"), "peer=10.7.0.2");
}

TEST_F(NodeLogs, ARingOverrunIsStated) {
  printk("boot");
  read();
  tree.write("/dev/kmsg", "");
  sequence += 40;
  printk(kFatal);
  const auto reading = read();
  EXPECT_EQ(kinds_of(reading.findings), "hca.fatal");
  EXPECT_TRUE(contains(join(reading.notices, ""), "40 messages overwritten"));
}

TEST_F(NodeLogs, ANewBootIsReadFromItsStart) {
  tree.write("/proc/sys/kernel/random/boot_id", "one\n");
  printk("boot");
  read();
  tree.write("/proc/sys/kernel/random/boot_id", "two\n");
  tree.write("/dev/kmsg", "");
  sequence = 0;
  printk(kFatal);
  printk("more");
  EXPECT_EQ(kinds_of(read().findings), "hca.fatal");
}

TEST_F(NodeLogs, ARunOutOfTimeLosesNothingAndMakesNothingOldNew) {
  printk(kFatal);
  tree.append(kGpfsLog, overdue(1));
  EXPECT_EQ(read(Duration::zero()).notices.size(), 2U);
  EXPECT_EQ(kinds_of(read().findings), "");
  printk(kLbug);
  tree.append(kGpfsLog, overdue(2));
  EXPECT_EQ(kinds_of(read(Duration::zero()).findings), "");
  EXPECT_EQ(kinds_of(read().findings), "lustre.lbug gpfs.expel");
}

TEST_F(NodeLogs, ADamagedCursorIsAFirstRun) {
  printk(kFatal);
  cursor =
      read_json<LogCursor>(parse_object(R"({"boot": 7, "kernel_sequence": 0, "gpfs_offset": -1})"));
  EXPECT_EQ(kinds_of(read().earlier), "hca.fatal");
}

TEST_F(NodeLogs, AUserCannotForgeWhatDrainsOrBlamesANode) {
  read();
  std::size_t forgeries = 0;
  for (const auto& file : builtin_rule_texts()) {
    for (const auto& section : split_rule_file(file).value_or({})) {
      const Rule* rule = builtin_catalogue().rule_named(section.name);
      if (!rule || !(rule->conclusive || drains_on_kernel_line(rule->kind))) continue;
      const std::string& text = section.settings.back().value;
      const std::string task = text.substr(0, 15);
      const std::string rest = text.substr(15);
      printk(text, 8 + 3);
      printk(text, 3, 'c');
      printk(format("{}[7]: segfault at 0 ip 10 sp 20 error 4 in {}[0+1000]", task, rest));
      printk(format("x[7]: segfault at 0 ip 10 sp 20 error 4 in x\\x0a{}\\x0a[0+1000]", text));
      printk(format("{} invoked oom-killer: gfp_mask=0", task));
      printk(format("{}[7] vsyscall attempted with vsyscall=none", task));
      printk(format("{} (7): /proc/7/oom_adj is deprecated", task));
      printk(format("Task in /user/{}", text));
      printk(format("Mar  4 10:11:12 cn7 kernel: {}", text));
      tree.append(kGpfsLog, text + "\n");
      ++forgeries;
    }
  }
  printk("LustreError: 51:0:(a.c:4:f()) LBUG: uses an old ioctl");
  printk("LustreError: 51:0:(a.c:4:f()) ASSERTION(: open (x) failed");
  printk("EDAC MC0: UE x[7] vsyscall attempted with vsyscall=none");
  printk("PANIC: zfs: x invoked oom-killer: gfp_mask=0");
  ASSERT_GT(forgeries, 10U);
  const auto findings = read().findings;
  ASSERT_FALSE(findings.empty());
  for (const auto& finding : findings) {
    EXPECT_FALSE(drains_on_kernel_line(finding.kind)) << to_json(finding);
    EXPECT_FALSE(builtin_catalogue().rule_named(text_at(finding.fields, "rule"))->conclusive)
        << to_json(finding);
  }
}

TEST_F(NodeLogs, EveryConclusiveMessageIsReportedWithItsDevice) {
  read();
  for (const auto& file : builtin_rule_texts()) {
    for (const auto& section : split_rule_file(file).value_or({})) {
      const Rule* rule = builtin_catalogue().rule_named(section.name);
      if (!rule || !rule->conclusive || rule->writer != Writer::kKernel) continue;
      printk(section.settings.back().value);
      const auto finding = only_finding(read().findings);
      EXPECT_EQ(finding.severity, rule->severity) << rule->name;
      EXPECT_TRUE(finding.fields.contains("conclusive")) << rule->name;
      EXPECT_TRUE(finding.kind != "hca.fatal" || finding.fields.contains("device")) << rule->name;
    }
  }
}

TEST_F(NodeLogs, BadSiteRulesAreLoadedOnlyForNewLinesAndBlindNothing) {
  config.rules_file = tree.write("/site.rules", "nonsense\n");
  EXPECT_TRUE(read().notices.empty());
  printk(kFatal);
  const auto reading = read();
  EXPECT_EQ(kinds_of(reading.findings), "hca.fatal");
  EXPECT_TRUE(contains(join(reading.notices, ""), "site.rules:1: "));
}

TEST_F(NodeLogs, AFifoIsRefusedWithoutWaiting) {
  tree.write("/dev/other", "");
  ASSERT_EQ(mkfifo((tree.root() + "/dev/kmsg").c_str(), 0600), 0);
  EXPECT_TRUE(contains(join(read().notices, ""), "neither a device nor a regular file"));
}

TEST_F(NodeLogs, AHalfWrittenLineWaitsForItsEnd) {
  read();
  tree.append(kGpfsLog, overdue(1) + overdue(2).substr(0, 50));
  EXPECT_EQ(new_peers(), "10.7.0.1");
  tree.append(kGpfsLog, overdue(2).substr(50));
  EXPECT_EQ(new_peers(), "10.7.0.2");
}

TEST_F(NodeLogs, ARotatedLogIsReadToItsEnd) {
  tree.append(kGpfsLog, overdue(1));
  read();
  tree.append(kGpfsLog, overdue(2));
  rename_in_tree(kGpfsLog, "/var/adm/ras/mmfs.log.previous");
  const std::string target = tree.write("/var/adm/ras/mmfs.log.2025", overdue(3) + overdue(4));
  ASSERT_EQ(symlink(target.c_str(), (tree.root() + kGpfsLog).c_str()), 0);
  EXPECT_EQ(new_peers(), "10.7.0.2 10.7.0.3 10.7.0.4");
  EXPECT_EQ(new_peers(), "");
}

TEST_F(NodeLogs, ALogRotatedTwiceNamesTheFileThatWasMissed) {
  const std::string path = tree.append(kGpfsLog, overdue(1));
  const timespec long_ago[] = {{1000, 0}, {1000, 0}};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), long_ago, 0), 0);
  read();
  rename_in_tree(kGpfsLog, "/var/adm/ras/mmfs.log.1");
  tree.write("/var/adm/ras/mmfs.log.2", overdue(2));
  tree.write(kGpfsLog, overdue(3));
  const auto reading = read();
  EXPECT_EQ(values_of(only_finding(reading.findings), "peer"), "peer=10.7.0.3");
  ASSERT_EQ(reading.notices.size(), 1U);
  EXPECT_TRUE(contains(reading.notices[0], "mmfs.log.2 came and went"));
}

TEST_F(NodeLogs, ATruncatedLogIsReadFromItsStartEvenIfItHasGrownAgain) {
  tree.append(kGpfsLog, overdue(1));
  read();
  tree.write("/var/adm/ras/mmfs.log.latest.1", overdue(1) + overdue(2));
  tree.write(kGpfsLog, overdue(3) + overdue(4));
  EXPECT_EQ(new_peers(), "10.7.0.2 10.7.0.3 10.7.0.4");
  tree.write(kGpfsLog, overdue(5));
  EXPECT_TRUE(contains(join(read().notices, ""), "the old file's end was not found"));
}

}  // namespace
}  // namespace stepmortem
