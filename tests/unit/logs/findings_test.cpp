#include "common/base/text.h"
#include "common/logs/tally.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

std::string gpfs_error(std::string_view stamp_and_host, std::string_view status,
                       std::string_view peer) {
  return format(
      "{} mmfs: [E] VERBS RDMA rdma read error IBV_WC_{}_ERR to {} on mlx5_0 port 1 "
      "fabnum 0 vendor_err 129\n",
      stamp_and_host, status, peer);
}

TEST(Folding, CountsRepeatsBetweenTheEarliestAndLatestTime) {
  const auto finding = only_finding(gpfs_error("Jan  2 03:00:00 cn2", "RETRY_EXC", "10.7.0.9") +
                                    gpfs_error("Dec 31 23:00:00 cn1", "RETRY_EXC", "10.7.0.9") +
                                    gpfs_error("Jan  1 01:00:00 cn1", "RETRY_EXC", "10.7.0.9"));
  EXPECT_EQ(finding.count, 3U);
  EXPECT_EQ(values_of(finding, "first last hosts"),
            "first=Dec 31 23:00:00 last=Jan 2 03:00:00 hosts=cn[1-2]");
}

TEST(Folding, AddsSkippedMessagesToTheirOwnFindingOnly) {
  const auto finding = only_finding(
      "LNetError: 8:0:(o2iblnd_cb.c:33:check()) Timed out RDMA with 10.9.1.2@o2ib (52)\n"
      "LNetError: 8:0:(o2iblnd_cb.c:33:check()) Skipped 40 previous similar messages\n"
      "LustreError: 9:0:(file.c:70:ll_close()) close failed: rc = -2\n"
      "LustreError: 9:0:(file.c:70:ll_close()) Skipped 900 previous similar messages\n"
      "Lustre: work: something else\nLustre: Skipped 7 previous similar messages\n");
  EXPECT_EQ(finding.count, 41U);
}

TEST(Folding, CountsWhatSyslogLeftOut) {
  EXPECT_EQ(only_finding("May  1 10:00:00 cn1 kernel: ib0: transmit timeout: latency 9 msecs\n"
                         "May  1 10:00:30 cn1 last message repeated 4 times\n"
                         "May  1 10:01:00 cn1 kernel: message repeated 3 times: [ ib0: transmit "
                         "timeout: latency 9 msecs]\n")
                .count,
            8U);
}

TEST(Folding, PutsFlushesUnderTheErrorWithTheirPeer) {
  const auto findings = findings_in(gpfs_error("May  1 10:00:00 cn1", "RETRY_EXC", "10.7.0.9") +
                                    gpfs_error("May  1 10:00:01 cn1", "WR_FLUSH", "10.7.0.9") +
                                    gpfs_error("May  1 10:00:02 cn1", "WR_FLUSH", "10.7.0.5"));
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(values_of(findings[0], "wc_status flushed"),
            "wc_status=IBV_WC_RETRY_EXC_ERR flushed=1");
  EXPECT_EQ(values_of(findings[1], "wc_status peer"),
            "wc_status=IBV_WC_WR_FLUSH_ERR peer=10.7.0.5");
}

TEST(Folding, StatesThePeerThatAllNodesName) {
  std::string log;
  for (int node = 1; node <= 9; ++node) {
    log += gpfs_error(format("May  1 10:00:00 cn{}", node), "RNR_RETRY_EXC", "10.7.0.9 (nsd3)");
  }
  EXPECT_TRUE(ends_with(only_finding(log).summary(),
                        "All 9 errors of this kind, from 9 nodes, name nsd3."));
  log += gpfs_error("May  1 10:00:00 cn1", "RNR_RETRY_EXC", "10.7.0.5 (nsd1)");
  EXPECT_TRUE(contains(findings_in(log)[0].summary(), "9 of the 10 errors"));
}

TEST(Folding, NotesARecoveryOfTheSameObject) {
  const auto findings =
      findings_in("mlx4_en: eth2: Link Down\nmlx4_en: eth3: Link Down\nmlx4_en: eth3: Link Up\n");
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(values_of(findings[0], "recovered"), "recovered=-");
  EXPECT_EQ(values_of(findings[1], "recovered"), "recovered=1");
}

TEST(Folding, AFloodOfPeersHidesNeitherAFrequentOneNorAnotherKind) {
  std::string log = "mlx4_en: eth2: Link Down\n";
  const std::size_t peers = 3 * Tally::kMaxGroups;
  for (std::size_t peer = 0; peer < peers; ++peer) {
    log += format("[1.000000] Timed out RDMA with 10.1.{}.{}@o2ib\n", peer / 256, peer % 256);
    if (peer > Tally::kMaxGroups && peer % 100 == 1)
      log += "[1.000000] Timed out RDMA with 10.2.0.1@o2ib\n";
  }
  const auto findings = findings_in(log);
  EXPECT_LE(findings.size(), Tally::kMaxGroups);
  std::map<std::string, std::uint64_t> counts;
  for (const auto& finding : findings) {
    counts[finding.kind] += finding.count;
    counts[text_at(finding.fields, "peer")] += finding.count;
  }
  EXPECT_EQ(counts["port.link_down"], 1U);
  EXPECT_EQ(counts["10.2.0.1@o2ib"], 40U);
  EXPECT_EQ(counts["lnet.peer_timeout"], peers + 40);
}

TEST(Events, AnLbugKeepsItsAssertionTraceAndPanic) {
  const auto finding = only_finding(
      "[9.000001] LustreError: 51:0:(osc_page.c:44:osc_page_delete()) ASSERTION( f(a) == 0 ) "
      "failed: why\n"
      "[9.000002] LustreError: 51:0:(osc_page.c:44:osc_page_delete()) LBUG\n"
      "[9.000003] CPU: 3 PID: 51 Comm: ldlm_bl_02 Tainted: G\n[9.000004] Call Trace:\n"
      "[9.000005]  lbug_with_loc+0x3e/0x80 [libcfs]\n[9.000006]  ? stale+0x1/0x20 [osc]\n"
      "[9.000007]  osc_page_delete+0x48d/0x500 [osc]\n[9.000008]  kthread+0xdd/0x100\n"
      "[9.000009] Kernel panic - not syncing: LBUG\n[9.000010] Call Trace:\n[9.000011]  "
      "panic+0x1/0x2\n"
      "[9.000012] ---[ end Kernel panic - not syncing: LBUG ]---\n");
  EXPECT_EQ(finding.count, 1U);
  EXPECT_EQ(
      values_of(finding, "assertion process panic call_trace"),
      "assertion=f(a) == 0 process=ldlm_bl_02 panic=LBUG call_trace=["
      R"("lbug_with_loc+0x3e/0x80 [libcfs]","osc_page_delete+0x48d/0x500 [osc]","kthread+0xdd/0x100"])");
}

TEST(Events, OopsesOfTwoHostsAreToldApartWhenMixed) {
  std::string log;
  for (const char* line :
       {"BUG: kernel NULL pointer dereference, address: 08", "Oops: 0000 [#1] SMP",
        "RIP: 0010:crash_@+0x1/0x9 [mod_@]", "Call Trace:", " caller_@+0x2/0x9",
        "Kernel panic - not syncing: Fatal exception"}) {
    for (const char host : {'a', 'b'}) {
      std::string text = line;
      std::replace(text.begin(), text.end(), '@', host);
      log += format("May  1 10:00:00 {} kernel: {}\n", host, text);
    }
  }
  const auto findings = findings_in(log);
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(
      values_of(findings[1], "hosts function module call_trace panic"),
      R"(hosts=b function=crash_b module=mod_b call_trace=["caller_b+0x2/0x9"] panic=Fatal exception)");
}

TEST(Events, AWarningsTraceIsNotTheHungTasks) {
  const auto finding = only_finding(
      "INFO: task dd:7 blocked for more than 120 seconds.\n"
      "WARNING: CPU: 1 PID: 9 at lib/x.c:3 warn+0x1/0x2\nCall Trace:\n other+0x1/0x2\n");
  EXPECT_EQ(values_of(finding, "process call_trace"), "process=dd call_trace=-");
}

TEST(Events, AnOomKillNamesTheVictimNotTheAsker) {
  const auto finding = only_finding(
      "sshd invoked oom-killer: gfp_mask=0x201da, order=0\n"
      "Out of memory: Kill process 44 (big job) score 900 or sacrifice child\n"
      "Killed process 44 (big job) total-vm:9kB, anon-rss:8kB\n");
  EXPECT_EQ(finding.count, 1U);
  EXPECT_EQ(finding.blame, Blame::kNode);
  EXPECT_EQ(values_of(finding, "process pid"), "process=big job pid=44");
}

TEST(Events, AnOomKillNamesItsJobUnderEitherVersionOfCgroups) {
  const auto killed_after = [](const std::string& line) {
    return values_of(
        only_finding("R invoked oom-killer: gfp_mask=0xcc0, order=0\n" + line +
                     "\nMemory cgroup out of memory: Killed process 44 (R) total-vm:9kB\n"),
        "job step pid");
  };
  const auto killed_in = [&](const std::string& cgroup) {
    return killed_after(
        "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg=/x,task_memcg=" + cgroup +
        ",task=R,pid=44,uid=1000");
  };
  EXPECT_EQ(killed_in("/slurm/uid_1000/job_88/step_0/task_3"), "job=88 step=0 pid=44");
  EXPECT_EQ(killed_in("/slurm_cn7/uid_1000/job_88/step_batch"), "job=88 step=batch pid=44");
  EXPECT_EQ(killed_in("/system.slice/slurmstepd.scope/job_88/step_12/user/task_0"),
            "job=88 step=12 pid=44");
  EXPECT_EQ(killed_after("Task in /slurm/uid_1000/job_88/step_0/task_3 killed as a result of limit "
                         "of /slurm/uid_1000/job_88"),
            "job=88 step=0 pid=44");
  EXPECT_EQ(killed_in("/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0/user"),
            "job=- step=- pid=44");
  // A user can make this one.
  EXPECT_EQ(killed_in("/user.slice/user-1000.slice/slurm/uid_7/job_88/step_0"),
            "job=- step=- pid=44");
}

TEST(Events, SlurmstepdsNoticeOfAJobsEndGivesTheReasonAndBlamesNoHost) {
  const auto notice = [](const char* reason) {
    const auto found =
        only_finding(format("[2025-02-03T04:05:06.001] error: *** JOB 88 ON cn7 CANCELLED AT "
                            "2025-02-03T04:05:06 {} ***\n",
                            reason));
    return found.kind + " " + values_of(found, "job reason hosts failed_node");
  };
  EXPECT_EQ(notice("DUE TO TIME LIMIT"),
            "job.ended job=88 reason=TIME LIMIT hosts=- failed_node=-");
  EXPECT_EQ(notice("DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS"),
            "slurm.node_failure job=88 reason=- hosts=- failed_node=-");
}

TEST(Decoding, CompletionStatusesInEveryNotation) {
  const std::pair<const char*, const char*> cases[] = {
      {"NET/IB : Got completion with error 4, opcode 0, len 0, vendor err 81",
       "LOC_PROT_ERR vendor_err=81"},
      {"Retries on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)", "RETRY_EXC_ERR vendor_err=129"},
      {"ib0: failed send event (status=12, wrid=3 vend_err 81)", "RETRY_EXC_ERR vendor_err=129"},
      {"fi_cq_readerr: err: 5, prov_err: RNR retry counter exceeded (13)",
       "RNR_RETRY_EXC_ERR vendor_err=-"},
      {"mlx5: cn1: got completion with error:\n00000000 00000000 00000000 00000000\n"
       "00000000 00000000 00000000 00000000\n00000000 00000000 00000000 00000000\n"
       "00000000 00008914 0a000123 000001d2",
       "REM_OP_ERR vendor_err=137"}};
  for (const auto& [log, expected] : cases) {
    EXPECT_EQ(values_of(only_finding(log), "wc_status vendor_err"),
              format("wc_status=IBV_WC_{}", expected));
  }
}

TEST(Decoding, TheStatusDecidesTheBlame) {
  EXPECT_EQ(only_finding("Got completion from peer 10.6.0.2<4> with error 12,").blame,
            Blame::kPeer);
  EXPECT_EQ(only_finding("Got completion with error 12,").blame, Blame::kFabric);
  EXPECT_EQ(only_finding("Got completion with error 10,").blame, Blame::kApplication);
}

TEST(Decoding, OnlyTheBroadcastGroupIsGrave) {
  const auto broadcast = only_finding(
      "ib1: multicast join failed for ff12:401b:8003:0000:0000:0000:ffff:ffff, status -110");
  EXPECT_EQ(broadcast.severity, Severity::kFail);
  EXPECT_EQ(broadcast.summary(),
            "ib1 could not join the broadcast group of P_Key 0x8003: the subnet "
            "administrator did not answer (-110).");
  const auto other = only_finding(
      "ib1: multicast join failed for ff12:601b:ffff:0000:0000:0000:0000:0002, status -12");
  EXPECT_EQ(other.severity, Severity::kInfo);
  EXPECT_EQ(values_of(other, "group status_text"),
            "group=IPv6 multicast status_text=Cannot allocate memory");
}

TEST(Decoding, EqualCrashesAtOtherLoadAddressesAreOne) {
  const auto finding = only_finding(
      "slurmstepd[7]: segfault at 18 ip 00007f0000012345 sp 7ffc0 error 6 in "
      "libx.so[7f0000010000+9000]\n"
      "slurmstepd[8]: segfault at 18 ip 00007f5550002345 sp 7ffd0 error 6 in "
      "libx.so[7f5550000000+9000]\n");
  EXPECT_EQ(finding.count, 2U);
  EXPECT_EQ(finding.blame, Blame::kSlurm);
  EXPECT_EQ(finding.summary(),
            "slurmstepd crashed in libx.so at offset 0x2345, writing unmapped memory at 0x18.");
}

TEST(Decoding, AMappingWithoutTheInstructionIsNotBlamed) {
  const auto finding =
      only_finding("a.out[7]: segfault at 10 ip 10 sp 7ffc0 error 14 in a.out[400000+1000]");
  EXPECT_EQ(values_of(finding, "module offset fault_text"),
            "module=- offset=- fault_text=executing unmapped memory");
}

TEST(Decoding, ACxxAssertionIsNamedByItsFunction) {
  const auto finding = only_finding(
      "sim2: mesh.cc:88: virtual std::pair<int, int> fem::Mesh::split(int) const: Assertion `n' "
      "failed.");
  EXPECT_EQ(values_of(finding, "process hosts function"),
            "process=sim2 hosts=- function=fem::Mesh::split");
}

TEST(HarmlessLines, RaiseNothing) {
  EXPECT_EQ(
      kinds_of(findings_in(
          "mlx5_core 0000:41:00.0: PCIe slot advertised sufficient power (75W).\n"
          "nvme 0000:02:00.0: 15.752 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x2 "
          "link\n"
          "pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrected (Fatal)\n"
          "Lustre: work-OST0001: Recovery over after 0:10, of 9 clients 9 recovered and 0 were "
          "evicted.\n"
          "NETDEV WATCHDOG: eno1 (tg3): transmit queue 0 timed out\n"
          "[I] VERBS RDMA closed connection to 10.7.0.9 (nsd3) on mlx5_0 port 1 fabnum 0 index 3\n"
          "ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)\n"
          "SPLError: 7:0:(arc.c:9:arc_read()) ASSERTION(hdr) failed\n"
          "NVRM: GPU at PCI:0000:3b:00: GPU-5ab3\n")),
      "");
}

}  // namespace
}  // namespace stepmortem
