// Each rule of the verdict: a job that it decides, and the nearest job that it leaves to another.
#include <csignal>

#include "cli/summary/summary.h"
#include "cli/verdict/rules.h"
#include "tests/support/made_up_job.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

constexpr int kExitOne = 1 << 8;

class Rules : public testing::Test, protected MadeUpJob {
 protected:
  void begin(int nodes, bool link_is_up = true) {
    lines.clear();
    for (int node = 1; node <= nodes; ++node) {
      start(node, nodes);
      snapshot(node, 0, "start", link_is_up);
    }
  }
  void end(int node, double seconds, int status, bool link_is_up = true) {
    exit(node, seconds, status);
    snapshot(node, seconds, "end", link_is_up);
  }
  void change_link(int node, double seconds, const char* change) {
    add(node, seconds, "port.event", {{"object", "mlx5_0:1"}, {"change", change}});
  }
  void log(int node, double seconds, std::string_view kind, const Json& fields = Json::object()) {
    Finding finding(kind, "the log said " + to_line(fields), "Look.");
    finding.severity = Severity::kFail;
    finding.fields = fields;
    add(node, seconds, "log", to_json(event::Log{event::LogSource::kNode, {finding}}));
  }

  // "RULE: BLAME".
  std::string ruling() const {
    Collector collector;
    for (const auto& line : lines) collector.add(line, {"the test"});
    const Verdict verdict = summarize(collector.finish(), {1s}).back().verdict;
    return format("{}: {}", verdict.rule, name_of(verdict.blame));
  }
};

TEST_F(Rules, NodesSawNoTrouble) {
  add(1, 9, "node.clean", {{"steps", "0"}});
  EXPECT_EQ(ruling(), "nodes-saw-no-trouble: none");
  start(2, 2);
  crash(2, 9, SIGSEGV, {"main"});
  EXPECT_EQ(ruling(), "first-failure: application");
}

TEST_F(Rules, JobRunning) {
  begin(2);
  EXPECT_EQ(ruling(), "job-running: none");
  end(1, 9, kExitOne);
  EXPECT_EQ(ruling(), "first-failure: application");
}

TEST_F(Rules, JobSucceeded) {
  begin(1);
  change_link(1, 5, "down");
  end(1, 9, 0, false);
  EXPECT_EQ(ruling(), "job-succeeded: none");
}

TEST_F(Rules, RecordNotWhole) {
  begin(1);
  end(1, 9, 0);
  add(1, 9, "record.cut", {{"writer", "reader-of-plugin-1"}, {"damaged", true}});
  EXPECT_EQ(ruling(), "record-not-whole: unknown");
}

TEST_F(Rules, HungOnFault) {
  begin(1);
  change_link(1, 5, "down");
  end(1, 100, SIGTERM, false);
  EXPECT_EQ(ruling(), "hung-on-fault: node");
}

TEST_F(Rules, EndedFromOutside) {
  begin(1);
  change_link(1, 5, "down");
  change_link(1, 6, "active");
  end(1, 100, SIGTERM);
  EXPECT_EQ(ruling(), "ended-from-outside: none");
  begin(1);
  end(1, 100, SIGKILL);
  EXPECT_EQ(ruling(), "ended-from-outside: unknown");
}

TEST_F(Rules, NodeRebooted) {
  begin(3);
  for (const int node : {2, 3}) change_link(node, 5, "down");
  add(1, 9, "step.vanished", {{"writer", "reader-of-plugin-1"}, {"rebooted", true}});
  EXPECT_EQ(ruling(), "node-rebooted: node");
}

TEST_F(Rules, OutOfMemory) {
  begin(1);
  add(1, 9, "task.exit", {{"rank", 0}, {"status", SIGKILL}, {"oom_kills", 1}});
  EXPECT_EQ(ruling(), "out-of-memory: application");
}

// What a program cannot send may pile up in its memory, but nothing shows that it did.
TEST_F(Rules, OutOfMemoryAfterALinkDiedIsNeitherTheNodesNorTheApplications) {
  begin(1);
  change_link(1, 5, "down");
  add(1, 9, "task.exit", {{"rank", 0}, {"status", SIGKILL}, {"oom_kills", 1}});
  EXPECT_EQ(ruling(), "fault-in-doubt: unknown");
}

TEST_F(Rules, SlurmstepdDied) {
  begin(1);
  change_link(1, 5, "down");
  add(1, 9, "crash", {{"process", "slurmstepd"}, {"signal", SIGSEGV}});
  EXPECT_EQ(ruling(), "slurmstepd-died: slurm");
}

TEST_F(Rules, OutsideCause) {
  begin(1);
  change_link(1, 5, "down");
  end(1, 9, kExitOne, false);
  EXPECT_EQ(ruling(), "outside-cause: node");
}

TEST_F(Rules, CrashBesideOldFault) {
  begin(1);
  log(1, 0, kind::kPortDown, {{"during_step", false}});
  crash(1, 9, SIGSEGV, {"main"});
  EXPECT_EQ(ruling(), "crash-beside-old-fault: application");
}

TEST_F(Rules, FaultInDoubt) {
  begin(1);
  log(1, 0, kind::kPortDown, {{"during_step", false}});
  end(1, 9, kExitOne);
  EXPECT_EQ(ruling(), "fault-in-doubt: unknown");
  begin(1);
  change_link(1, 5, "down");
  crash(1, 9, SIGSEGV, {"main"});
  EXPECT_EQ(ruling(), "fault-in-doubt: unknown");
}

TEST_F(Rules, ComplaintsDisagree) {
  for (const auto& [second_peer, expected] :
       {std::pair("nsd2", "complaints-disagree: unknown"), {"nsd1", "outside-cause: peer"}}) {
    begin(2);
    log(1, 5, "gpfs.rdma_error", {{"peer", "nsd1"}});
    log(2, 5, "gpfs.rdma_error", {{"peer", second_peer}});
    for (const int node : {1, 2}) end(node, 9, kExitOne);
    EXPECT_EQ(ruling(), expected);
  }
}

TEST_F(Rules, NodeSilent) {
  start(1, 2);
  exit(1, 9, kExitOne);
  EXPECT_EQ(ruling(), "node-silent: unknown");
  lines.clear();
  start(1, 2);
  crash(1, 9, SIGSEGV, {"main"});
  EXPECT_EQ(ruling(), "first-failure: application");
}

TEST_F(Rules, NodeUnwatched) {
  start(1, 1);
  exit(1, 9, kExitOne);
  EXPECT_EQ(ruling(), "first-failure: application");
  add(1, 0, "step.launch", {{"recorder", true}});
  EXPECT_EQ(ruling(), "node-unwatched: unknown");
}

TEST_F(Rules, FirstFailure) {
  begin(1);
  end(1, 9, kExitOne);
  EXPECT_EQ(ruling(), "first-failure: application");
}

// No code names most of these, so a new row is all that a new cause needs.
TEST_F(Rules, AKindsRowSaysWhetherItCanTakeTheBlame) {
  for (const Kind& kind : all_kinds()) {
    // No node logs that Slurm cannot talk.
    if ((kind.role != Role::kCause && kind.role != Role::kContext) || kind.scope == Scope::kSlurm)
      continue;
    begin(1);
    log(1, 5, kind.name);
    end(1, 9, kExitOne);
    EXPECT_EQ(ruling(), kind.role == Role::kCause ? format("outside-cause: {}", name_of(kind.blame))
                                                  : "first-failure: application")
        << kind.name;
  }
}

TEST_F(Rules, AnExitStatusBlamesNobodyBesideAFaultInSharedOutput) {
  for (const bool has_fault : {true, false}) {
    begin(1);
    end(1, 5, 1 << 8);
    event::Log shared{event::LogSource::kStderr, {}, {}, "43"};
    if (has_fault) shared.kinds_left_out = {"gpu.fault"};
    add(1, 5, "log", to_json(shared));
    EXPECT_EQ(ruling(), has_fault ? "output-shared: unknown" : "first-failure: application");
  }
}

}  // namespace
}  // namespace stepmortem::test
