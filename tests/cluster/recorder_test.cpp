#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "tests/cluster/cluster_test.h"
#include "tests/support/private_mounts.h"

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

  // Job 1 fails, and leaves a process that has got SIGKILL and cannot die until let_die().
  pid_t fail_with_a_dying_process() {
    launch(
        "srun sh -c '(sleep 600 > /dev/null 2>&1 & echo $! > pid.new); mv pid.new pid; until [ -e "
        "go ]; do sleep 0.05; done; exit 1'");
    wait_until("the process runs", [&] { return !files().read("pid").empty(); });
    const pid_t pid = std::stoi(files().read("pid"));
    EXPECT_EQ(ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXIT), 0);
    kill(pid, SIGKILL);
    EXPECT_EQ(waitpid(pid, nullptr, __WALL), pid);
    files().write("go", "");
    wait_for_events(1, "step.end", 1);
    return pid;
  }
  static void let_die(pid_t pid) { EXPECT_EQ(ptrace(PTRACE_DETACH, pid, nullptr, nullptr), 0); }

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
  kill(recorder("n1"), SIGSTOP);  // Or it would make its socket again.
  files().remove("run.n1/recorder.sock");
  files().write("go", "");
  wait_for_job_to_end(job);
  kill(recorder("n1"), SIGCONT);
  EXPECT_EQ(summary_of(job).at("verdict").at("blame"), "none");
  EXPECT_THAT(events(job, "job.state"), IsEmpty());
}

TEST_F(Recorder, AProcessThatIsSlowToDieIsNotStuck) {
  SKIP_UNLESS_ROOT();
  start(1, "UnkillableStepTimeout=600");
  start_recorder("n1");
  const pid_t pid = fail_with_a_dying_process();
  wait_until("the recorder has judged it, or asked how long it may take", [&] {
    return !events(1, "step.stuck").empty() || contains(must(run("sdiag")), "REQUEST_BUILD_INFO");
  });
  let_die(pid);
  EXPECT_THAT(judged(summary_of(1)), ElementsAre("task.failed fail application"));
}

TEST_F(Recorder, AProcessThatOutlastsUnkillableStepTimeoutIsStuck) {
  SKIP_UNLESS_ROOT();
  start(1, "UnkillableStepTimeout=3");
  start_recorder("n1");
  const pid_t pid = fail_with_a_dying_process();
  const Json stuck = wait_for_events(1, "step.stuck", 1)[0];
  let_die(pid);
  EXPECT_EQ(int_at(stuck, "timeout_s"), 3);
  EXPECT_EQ(stuck.at("processes").at(0).at("pid"), pid);
  EXPECT_THAT(judged(summary_of(1)), Contains("slurm.unkillable fail node"));
}

TEST_F(Recorder, AnUnkillableJobIsArchivedWhileItIsStuck) {
  SKIP_UNLESS_ROOT();
  configure("ArchiveDir=" + files().path("archive"));
  start(1, "UnkillableStepTimeout=600\nKillWait=1");
  // The recorder is told of a shorter timeout, so that slurmstepd goes on waiting for its task.
  files().write_script("slurm/scontrol", "echo 'UnkillableStepTimeout = 3 sec'");
  configure("SlurmBinDir=" + files().path("slurm"));
  start_recorder("n1");
  submit("-o out", "exec sleep 600");
  const pid_t task = wait_for_events(1, "task.start", 1)[0].at("pid");
  wait_for_events(1, "fabric", 2);
  wait_until("it runs", [&] { return read_attribute(format("/proc/{}/comm", task)) == "sleep"; });
  ASSERT_EQ(ptrace(PTRACE_SEIZE, task, nullptr, PTRACE_O_TRACEEXIT), 0);
  must(run("scancel 1"));
  wait_until("it is listed", [&] {
    return contains(run("stepmortem --node login list --kind slurm.unkillable").out, "\n1 ");
  });
  EXPECT_THAT(events(1, "step.end"), IsEmpty());
  let_die(task);
  wait_until("the rest is archived", [&] { return run("grep -rq step.end archive").status == 0; });
}

TEST_F(Recorder, AHungGpfsLogCostsNeitherStacksNorTheKernelsLog) {
  SKIP_UNLESS_ROOT();
  PrivateMounts mounts;
  must(run("mkdir -p root.n1/var/adm/ras"));
  start(1);
  start_recorder("n1");
  // A FUSE file system whose server never answers.
  const UniqueFd server(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  mounts.add("hung", files().path("root.n1/var/adm/ras"), "fuse", 0,
             format("fd={},rootmode=40000,user_id=0,group_id=0", server.get()));
  launch("WAIT_FOR=go srun crasher");
  wait_for_events(1, "fabric", 2);
  sysfs("n1").log_in_kernel("INFO: task mmfsd:140 blocked for more than 122 seconds.");
  files().write("go", "");
  wait_for_events(1, "task.stack", 1);
  EXPECT_THAT(to_line(wait_for_events(1, "log", 1)[0]), HasSubstr("kernel.hung_task"));
  EXPECT_THAT(text_at(wait_for_events(1, "step.note", 1)[0], "text"),
              StartsWith("The GPFS log could not be read"));
}

TEST_F(Recorder, MakesARemovedRunDirAgainAndSaysSo) {
  start(1);
  const Background& recorder = start_recorder("n1");
  const int running = submit("-o out", "sleep 600");
  wait_for_events(running, "fabric", 2);
  const auto content = [&] { return run("cd run.n1 && ls fabric.* recorder.* steps.n1").out; };
  const auto before = content();
  int times = 0;
  for (const char* removal : {"rm run.n1/recorder.sock", "rm run.n1/recorder.lock", "rm -r run.n1",
                              "mv run.n1 elsewhere"}) {
    must(run(removal));
    ++times;
    wait_until(format("it has recovered from {}", removal), [&] {
      const auto said = recorder.output();
      const auto lines = split(said, '\n');
      const auto is_back = [](auto line) { return contains(line, "listening again"); };
      return std::count_if(lines.begin(), lines.end(), is_back) == times && content() == before;
    });
  }
  EXPECT_THAT(run("stepmortem-recorder --node n1").err, HasSubstr("another recorder"));
  run("srun false");
  EXPECT_EQ(summary_of(2).at("verdict").at("blame"), "application");
}

TEST_F(Recorder, IsNotWokenByWhatOthersWriteInRunDir) {
  const pid_t recorder = start_recorder("n1").pid();
  const auto wake_ups = [&] { return must(run(format("grep ctxt /proc/{}/status", recorder))); };
  wait_until("it sleeps through a health check", [&] {
    const auto before = wake_ups();
    must(run("stepmortem-health --check-only --node n1; touch run.n1/other; rm run.n1/other"));
    return wake_ups() == before;
  });
}

TEST_F(Recorder, SaysWhatAReadOnlyRunDirCosts) {
  SKIP_UNLESS_ROOT();
  PrivateMounts mounts;
  must(run("mkdir run.n1"));
  mounts.add("none", files().path("run.n1"), "tmpfs", MS_RDONLY, "mode=750");
  const Ran ran = run("stepmortem-recorder --node n1");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err,
              testing::AllOf(HasSubstr("Read-only file system"), HasSubstr("steps get no stacks")));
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
  const auto as_user = as(kNobody);
  must(run("test -S run.n1/recorder.sock"));
  EXPECT_EQ(run(as_user + "test -w run.n1/recorder.sock").status, 1);
  const Ran shown = run(as_user + "./stepmortem show --node n1 1");
  EXPECT_THAT(shown.out, HasSubstr("records are for root and AdminGroup"));
  EXPECT_THAT(shown.out, Not(HasSubstr("every recorded task")));

  configure("AdminGroup=nogroup");
  start_recorder("n1");
  must(run("srun true"));
  EXPECT_THAT(must(run(as_user + "./stepmortem show --node n1 2")), HasSubstr("Job 2"));
}

}  // namespace
}  // namespace stepmortem::test
