#include <csignal>
#include <set>

#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

class Recorder : public ClusterTest {
 protected:
  Recorder() {
    sysfs("n1").add_ipoib("ib0", "mlx5_0");
    port.set("counters/symbol_error", "900");
  }

  // The job waits for the snapshot of its start, then runs `script`.
  Json summary_of_job_that(const std::string& script) {
    launch("srun sh -c " + quote("until [ -e go ]; do sleep 0.05; done; " + script));
    wait_for_events(1, "fabric", 2);
    files().write("go", "");
    wait_for_events(1, "fabric", 3);
    return show(1).json();
  }

  const SysfsDirectory port = sysfs("n1").add_infiniband_port("mlx5_0");
};

TEST_F(Recorder, ShowsThePortsAndTheCountersThatRoseDuringTheStep) {
  start(1);
  start_recorder("n1");
  const Json summary =
      summary_of_job_that("echo 4 > " + port.path("hw_counters/rnr_nak_retry_err"));
  const Json& fabric = summary.at("steps").at(0).at("per_node").at(0).at("fabric");
  const Json& shown = fabric.at("ports").at(0);
  EXPECT_EQ(shown.at("counters_rose"), Json({{"rnr_nak_retry_err", 4}}));
  EXPECT_EQ(shown.at("lid"), 17);
  EXPECT_EQ(shown.at("firmware"), "20.39.1002");
  EXPECT_EQ(summary.at("verdict").at("blame"), "none");
  EXPECT_THAT(show(1, "").out, HasSubstr("mlx5_0:1 ACTIVE at 200 Gb/s, ib0 joined"));
  EXPECT_THAT(show(1, "").out, HasSubstr("rnr_nak_retry_err +4"));
}

TEST_F(Recorder, APortThatWentDownUnderAFailedJobTakesTheBlame) {
  start(1);
  start_recorder("n1");
  const Json summary = summary_of_job_that(format("echo 1: DOWN > {}; exit 1", port.path("state")));
  EXPECT_EQ(summary.at("verdict").at("blame"), "node");
  EXPECT_THAT(text_at(summary.at("verdict"), "summary"), HasSubstr("mlx5_0:1 down"));
}

TEST_F(Recorder, StepsThatStartTogetherShareOneSnapshot) {
  start(1);
  // Stopped, so that the steps reach it together however slow the machine is.
  const pid_t recorder = start_recorder("n1").pid();
  const auto first = wall_time();
  wait_until("its first snapshot is too old to share", [&] { return wall_time() > first + 1s; });
  kill(recorder, SIGSTOP);
  const int job = submit("-n3", "for i in 1 2 3; do srun -n1 --overlap sleep 600 & done; wait");
  wait_for_events(job, "task.start", 4);
  kill(recorder, SIGCONT);

  std::set<Json> times;
  for (const Json& event : wait_for_events(job, "fabric", 8)) {
    if (event.at("at") == "start") times.insert(event.at("fabric").at("time_us"));
  }
  EXPECT_EQ(times.size(), 1U);
}

TEST_F(Recorder, ARestartedOneStillGetsTheCrashOfARunningStep) {
  start(1);
  start_recorder("n1");
  launch("FAULT=null@task_exit srun sh -c 'until [ -e go ]; do sleep 0.05; done'");
  wait_for_events(1, "task.start", 1);
  start_recorder("n1");
  files().write("go", "");
  EXPECT_THAT(wait_for_events(1, "crash.threads", 1)[0].at("threads"), Not(IsEmpty()));
}

TEST_F(Recorder, AStepThatEndsWellWithoutReachingItIsNotTakenForFailed) {
  start(1);
  const int job = submit("-o out", "until [ -e go ]; do sleep 0.05; done");
  wait_for_events(job, "task.start", 1);
  start_recorder("n1");
  files().remove("run.n1/recorder.sock");
  files().write("go", "");
  EXPECT_EQ(summary_of(job).at("verdict").at("blame"), "none");
  EXPECT_THAT(events(job, "job.state"), IsEmpty());
}

TEST_F(Recorder, EndsOnSigtermAndRefusesToRunTwice) {
  const Background& recorder = start_recorder("n1");
  const Ran second = run("stepmortem-recorder --node n1");
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("another recorder"));
  kill(recorder.pid(), SIGTERM);
  EXPECT_EQ(recorder.wait_status(recorder.pid()), 0);
}

TEST_F(Recorder, ItsSocketAndTheRecordsAreClosedToUsers) {
  SKIP_UNLESS_ROOT();
  start(1);
  start_recorder("n1");
  must(run("srun true; cp $(command -v stepmortem) ."));
  const auto as_user = format("setpriv --reuid {0} --regid {0} --clear-groups ", kNobody);
  must(run("test -S run.n1/recorder.sock"));
  EXPECT_EQ(run(as_user + "test -w run.n1/recorder.sock").status, 1);
  const Ran shown = run(as_user + "./stepmortem show --node n1 1");
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.err, HasSubstr("records are for root and AdminGroup"));

  configure("AdminGroup=nogroup");
  start_recorder("n1");
  must(run("srun true"));
  EXPECT_THAT(must(run(as_user + "./stepmortem show --node n1 2")), HasSubstr("Job 2"));
}

}  // namespace
}  // namespace stepmortem::test
