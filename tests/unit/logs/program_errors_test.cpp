// What programs say as they fail, and which of it is the cause.
#include "common/base/text.h"
#include "common/logs/job_output.h"
#include "common/logs/node/occupant.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

TEST(Tracebacks, ThePlaceIsTheInnermostFrameOfTheUsersOwnCode) {
  const auto finding = only_finding(
      "Traceback (most recent call last):\n"
      "  File \"/home/ann/train.py\", line 90, in <module>\n    main()\n"
      "  File \"/home/ann/train.py\", line 41, in main\n    table.loc['x']\n"
      "  File \"/opt/env/lib/python3.12/site-packages/pandas/core/indexing.py\", line 1191, in "
      "get\n"
      "    raise InvalidIndexError(key)\n"
      "pandas.errors.InvalidIndexError: x\n");
  EXPECT_EQ(finding.summary(), "pandas.errors.InvalidIndexError: x at train.py:41.");
}

TEST(Tracebacks, OfTwoRanksThatMixTheirLinesAreOneWithTheRightPlace) {
  const std::string outer = "  File \"a.py\", line 9, in <module>\n",
                    inner = "  File \"a.py\", line 3, in f\n";
  const auto finding =
      only_finding(outer + inner + outer + "KeyError: 1\n" + inner + "KeyError: 1\n");
  EXPECT_EQ(values_of(finding, "place"), "place=a.py:3");
  EXPECT_EQ(finding.count, 2U);
}

TEST(Tracebacks, LabelsKeepRanksApart) {
  const auto findings = findings_in(
      "1: [default0]:[rank2]:   File \"a.py\", line 3, in f\n"
      "0: [default1]:[rank1]:   File \"b.py\", line 8, in g\n"
      "1: [default0]:[rank2]: KeyError: 1\n"
      "0: [default1]:[rank1]: RuntimeError: [pair.cc:534] Connection closed by peer [10.0.0.1]:9\n"
      "(Worker pid=7, ip=10.0.0.2) ValueError: no\n");
  ASSERT_EQ(kinds_of(findings), "process.exception process.exception collective.peer_lost");
  EXPECT_EQ(values_of(findings[0], "place from_ranks from_tasks"),
            "place=a.py:3 from_ranks=2 from_tasks=1");
  EXPECT_EQ(values_of(findings[2], "place from_ranks"), "place=b.py:8 from_ranks=1");
}

TEST(Tracebacks, AVictimsLineDoesNotSwallowTheExceptionBeforeIt) {
  EXPECT_EQ(kinds_of(findings_in("  File \"a.py\", line 3, in f\nKeyError: 1\n"
                                 "RuntimeError: [pair.cc:534] Connection closed by peer\n")),
            "process.exception collective.peer_lost");
}

TEST(Tracebacks, SourceTextIsNoMessage) {
  EXPECT_EQ(
      kinds_of(findings_in("  File \"a.py\", line 3, in f\n"
                           "    check(size, \"No space left on device\")\nNameError: size\n")),
      "process.exception");
}

TEST(Tracebacks, OneThatPythonIgnoresHidesOnlyItself) {
  const std::string ignored =
      "Exception ignored in: <function f>\nTraceback (most recent call last):\n"
      "  File \"a.py\", line 3, in f\nOSError: [Errno 28] No space left on device\n";
  EXPECT_EQ(kinds_of(findings_in(ignored)), "");
  EXPECT_EQ(only_finding(ignored + "  File \"b.py\", line 4, in g\nKeyError: 1\n").summary(),
            "KeyError: 1 at b.py:4.");
}

TEST(IoErrors, AreTheStoragesOnlyIfTheyNameAFile) {
  EXPECT_EQ(only_finding("load: /scratch/a.dat: Input/output error\n").blame, Blame::kStorage);
  EXPECT_EQ(only_finding("Failed to read block 9: Input/output error\n").blame, Blame::kUnknown);
  EXPECT_EQ(kinds_of(findings_in("tcsetattr: Input/output error\n")), "");
}

TEST(IoErrors, AnInterpreterThatCannotBeReadIsNoMistakeOfTheScripts) {
  const std::string start = "job.sh: ./run: /bin/bash: bad interpreter: ";
  EXPECT_EQ(kinds_of(findings_in(start + "No such file or directory\n")), "process.cannot_start");
  EXPECT_EQ(kinds_of(findings_in(start + "Input/output error\n")), "storage.io_error");
}

TEST(Exceptions, AreClassifiedByTheirText) {
  const auto kind_of = [](const char* what) {
    return only_finding(
               format(
                   "terminate called after throwing an instance of 'c10::Error'\n  what():  {}\n",
                   what))
        .kind;
  };
  EXPECT_EQ(kind_of("index 9 is out of range"), "process.exception");
  EXPECT_EQ(kind_of("CUDA error: out of memory"), "gpu.oom");
  EXPECT_EQ(kind_of("CUDA error: uncorrectable ECC error encountered"), "gpu.fault");
}

TEST(Exceptions, OfRAreFatalOnlyIfItHalts) {
  EXPECT_EQ(kinds_of(findings_in("Error in f(x) : no such column\ndone\n")), "");
  EXPECT_EQ(only_finding("Error in f(x) : no such column\nCalls: f\nExecution halted\n").summary(),
            "Error in f(x): no such column.");
}

TEST(Exceptions, OfJavaWithoutAHeadingCountOnlyWithTheirTrace) {
  const std::string line = "java.lang.NullPointerException\n";
  EXPECT_EQ(kinds_of(findings_in(line + "done\n")), "");
  EXPECT_EQ(only_finding(line + "\tat org.lab.Reads.trim(Reads.java:12)\n").summary(),
            "java.lang.NullPointerException at Reads.java:12.");
}

TEST(Exceptions, KeepTheirTextBehindHorovodsLabels) {
  const std::string label = "Tue Mar  3 09:12:40 2026[5]<stderr>:";
  const auto finding =
      only_finding(label + "terminate called after throwing an instance of 'gloo::IoException'\n" +
                   label + "  what():  [pair.cc:572] Connection closed by peer [10.0.0.1]:9\n");
  EXPECT_EQ(finding.kind, "collective.peer_lost");
  EXPECT_EQ(values_of(finding, "from_ranks"), "from_ranks=5");
}

TEST(Disks, OnlyXfsErrorsThatCameFromTheDeviceCount) {
  const auto kinds_for = [](int error) {
    return kinds_of(
        findings_in(format("XFS (sdb1): metadata I/O error in \"xfs_da_read_buf+0xd9/0x130\" at "
                           "daddr 0x5 len 8 error {}\n",
                           error)));
  };
  EXPECT_EQ(kinds_for(EIO), "storage.io_error");
  EXPECT_EQ(kinds_for(ENOSPC), "");  // A thin volume that is full.
}

TEST(DeadRanks, OnlyAKilledOneGetsAdviceAboutMemory) {
  const auto killed = only_finding("srun: error: cn7: task 1: Killed\n");
  const auto crashed = only_finding("srun: error: cn7: task 1: Segmentation fault\n");
  EXPECT_TRUE(contains(killed.next, "memory"));
  EXPECT_EQ(killed.blame, Blame::kUnknown);
  EXPECT_FALSE(contains(crashed.next, "memory"));
}

TEST(Recoveries, AreCountedAmongManyThatEndNothing) {
  const auto line = [](const char* host, const char* what, int server) {
    return format("Mar  4 10:11:12 {} kernel: Lustre: Connection {} (at 10.9.1.{}@o2ib){}\n", host,
                  what, server, what[0] == 't' ? " was lost" : "");
  };
  std::string routine;
  for (int server = 10; server < 200; ++server)
    routine += line("cn1", "restored to x", server) + quiet_lines(900);
  const auto recovered = [&](const std::string& between, const char* host) {
    return values_of(
        only_finding(quiet_lines(600000) + routine + line("cn1", "to work-OST0001", 2) + between +
                     line(host, "restored to x", 2) + routine),
        "recovered");
  };
  for (const auto& between : {std::string(), quiet_lines(500), routine}) {
    EXPECT_EQ(recovered(between, "cn1"), "recovered=1");
    EXPECT_EQ(recovered(between, "cn2"), "recovered=-");
  }
}

TEST(ErrorLines, AreTheLastThatCallThemselvesAnError) {
  const auto quoted = [](const std::string& output) {
    auto found = find_errors(builtin_catalogue(), output, true);
    erase_if(found, [](const Finding& one) { return one.kind != kind::kErrorLine; });
    sort_by(found, [](const Finding& one) { return integer_at(one.fields, "lines_after"); });
    return found.empty() ? "" : found.front().detail;
  };
  EXPECT_EQ(quoted("ERROR: first\n3: mesh.c: error: not closed\nbye\nsrun: error: n1: task 3: "
                   "Exited with exit code 1\n"),
            "mesh.c: error: not closed");
  EXPECT_EQ(quoted("ERROR: no mesh\n  PID:        90\n  Error:      Connection refused (111)\n"),
            "ERROR: no mesh");
  EXPECT_EQ(quoted("ERROR: no mesh\n[1798729902.565732] [cn1:90 :0]   tcp_ep.c:1234 UCX  ERROR try "
                   "to increase \"net.core.somaxconn\"\n"),
            "ERROR: no mesh");
  const std::string ucx =
      "ERROR: no mesh\n[1798729902.565732] [cn1:90 :0]  sock.c:230  UCX  ERROR ";
  for (const char* aftermath :
       {"recv(fd=8) failed: Connection reset by peer\n", "sendv(fd=8) failed: Broken pipe\n",
        "connect(fd=8, dest_addr=192.0.2.1:4711) failed: Connection refused\n"})
    EXPECT_EQ(quoted(ucx + aftermath), "ERROR: no mesh");
  EXPECT_TRUE(
      ends_with(quoted(ucx + "socket create failed: Too many open files\n"), "open files."));
  EXPECT_EQ(quoted("Fatal error:\nToo many LINCS warnings\n"),
            "Fatal error: Too many LINCS warnings");
  EXPECT_EQ(quoted("50%|##  |\r\x1b[31mFATAL\x1b[0m no mesh\r\n"), "FATAL no mesh");
  EXPECT_EQ(
      quoted("L2 error: 1.5e-9\n0 errors\nWARNING: error: ignored\nstandard error of the mean\n"),
      "");
  std::string words = "ERROR";
  while (words.size() < 400) words += " lengthy";
  EXPECT_TRUE(ends_with(quoted(words), " lengthy...")) << quoted(words);
}

TEST(Secrets, AreMaskedInFindingsAndHideNoFault) {
  const auto found = find_errors(builtin_catalogue(),
                                 "OSError: writing the token: No space left on device\n", true);
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found[0].kind, "storage.full");
  for (const char* line : {"KeyError: 'pg://ann:S3CR@db'\n", "FATAL: password=S3CR\n"}) {
    const auto stored = to_line(to_json(find_errors(builtin_catalogue(), line, true)));
    EXPECT_TRUE(contains(stored, "***") && !contains(stored, "S3CR")) << stored;
  }
}

TEST(Xids, CountAgainstTheStepThatHeldTheGpu) {
  const ScratchTree tree;
  Config config;
  config.sys_root = tree.root();
  const auto held = [&](const char* xid, const Occupant& step) {
    auto findings = findings_in(format("NVRM: Xid (PCI:0000:5e:00): {}, x\n", xid));
    keep_occupants_faults(config, step, findings);
    return findings.empty() ? "dropped" : values_of(findings[0], "held");
  };
  EXPECT_EQ(held("79, pid=7", {{7}, {8}}), "held=true");
  EXPECT_EQ(held("79, pid=8", {{7}, {8}}), "dropped");
  EXPECT_EQ(held("79, pid=9", {{7}, {8}}), "held=-");
  const auto add_gpu = [&](const char* address, int minor) {
    tree.write(format("/proc/driver/nvidia/gpus/{}/information", address),
               format("Model: \t A100\nDevice Minor: \t {}\n", minor));
  };
  add_gpu("0000:3b:00.0", 0);
  add_gpu("0000:5e:00.0", 1);
  EXPECT_EQ(held("79, pid=9", {{7}, {8}, "1"}), "held=true");
  EXPECT_EQ(held("79, pid=9", {{7}, {8}, "0"}), "dropped");
  EXPECT_EQ(held("79, pid=9", {{7}, {8}}), "held=false");
  // Two jobs share the GPU. Its fault hits both, and a bad address only its maker.
  EXPECT_EQ(held("79, pid=8", {{7}, {8}, "1"}), "held=true");
  EXPECT_EQ(held("31, pid=8", {{7}, {8}, "1"}), "dropped");
  add_gpu("0000:5e:00.0", 0);
  EXPECT_EQ(held("79, pid=9", {{7}, {8}, "0"}), "held=-");

  // Under MIG, Slurm's numbers are those of instances.
  add_gpu("0000:5e:00.0", 1);
  EXPECT_EQ(held("79, pid=9", {{7}, {8}, "5"}), "held=false");
  tree.write("/proc/driver/nvidia/capabilities/gpu0/mig/gi1/access", "");
  for (const char* instance : {"0", "1"})
    EXPECT_EQ(held("79, pid=8", {{7}, {8}, instance}), "held=false");
  EXPECT_EQ(held("79, pid=7", {{7}, {8}, "0"}), "held=true");
  EXPECT_EQ(held("31, pid=8", {{7}, {8}, "1"}), "dropped");
}

}  // namespace
}  // namespace stepmortem
