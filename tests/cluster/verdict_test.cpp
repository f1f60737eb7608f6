// Whose fault it was, from real runs. The adapters and the kernel's log are made up.
#include <csignal>

#include "tests/cluster/recorded_test.h"

namespace stepmortem::test {
namespace {

constexpr const char* kRetryExceeded =
    "[$SLURMD_NODENAME:1:0:1] ib_mlx5_log.c:177  Transport retry count exceeded on mlx5_0:1/IB "
    "(synd 0x15 vend 0x81 hw_synd 0/0)";

class Verdict : public RecordedTest {
 protected:
  void expect_verdict(const std::string& blame, const std::string& part, int job = 1) {
    const Json verdict = summary_of(job).at("verdict");
    EXPECT_EQ(verdict.at("blame"), blame) << show(job, "--full").out;
    EXPECT_THAT(text_at(verdict, "summary"), HasSubstr(part));
  }
  void lose_lustre(const std::string& node, const std::string& server = "10.4.0.9@o2ib") {
    log_in_kernel(
        node,
        format("Lustre: work-OST0007-osc-ffff8881: Connection to work-OST0007 (at {}) was lost; in "
               "progress operations using this service will wait for recovery to complete",
               server));
  }
};

TEST_F(Verdict, ASlurmstepdThatCrashesAfterACancelIsSlurmsFault) {
  start_recorded(2);
  launch("FAULT=xfree@task_exit srun -N2 sleep 600");
  wait_for_events(1, "task.start", 2);
  must(run("scancel 1"));
  wait_for_events(1, "crash.threads", 2);
  const Json summary = show(1).json();
  EXPECT_EQ(summary.at("verdict").at("blame"), "slurm");
  EXPECT_EQ(summary.at("crashes").at(0).at("nodes"), "n[1-2]");
  EXPECT_THAT(summary.at("crashes").at(0).at("other_threads"), Not(IsEmpty()));
}

TEST_F(Verdict, TheSilentOutageIsNotTheStoragesFault) {
  sysfs("n1").set_driver_table("ib0", true);
  start_recorded(1);
  hold_job(1, "exit 5");
  sysfs("n1").set_driver_table("ib0", false);
  lose_lustre("n1");
  release();
  expect_verdict("fabric", "on n1, ib0 not joined");
  EXPECT_THAT(texts_at(summary_of(1).at("verdict"), "consequences"),
              Contains(HasSubstr("work-OST0007")));
}

TEST_F(Verdict, GpfsErrorsThatAllNameOneServerAreThatPeersFault) {
  start_recorded(3);
  hold_job(3, "exit 1");
  for (const char* node : {"n1", "n2", "n3"}) {
    const auto error = [&](const char* status) {
      files().append(format("root.{}/var/adm/ras/mmfs.log.latest", node),
                     format("2026-03-02_14:02:10.123+0000: [E] VERBS RDMA rdma write error {} to "
                            "10.7.0.2 (store2) on mlx5_0 port 1 fabnum 0 vendor_err 135\n",
                            status));
    };
    error("IBV_WC_RNR_RETRY_EXC_ERR");
    error("IBV_WC_WR_FLUSH_ERR");
  }
  files().append("root.n1/var/adm/ras/mmfs.log.latest",
                 "2026-03-02_14:03:10.123+0000: [E] Lost membership in cluster store.example. "
                 "Unmounting file systems.\n");
  release();
  expect_verdict("peer", "3 nodes (n[1-3]) name store2");
  EXPECT_THAT(show(1, "").out, testing::AllOf(HasSubstr("lost its membership"),
                                              HasSubstr("ib0 joined"), Not(HasSubstr("flush"))));
}

TEST_F(Verdict, ALinkThatDropsIsThatNodesFaultAndNotItsVictims) {
  start_recorded(3);
  // srun -K may drop what a task printed just before its exit, so the victims wait to see it.
  const int job =
      submit("-N3 -o out", format("srun -K sh -c 'until [ -e go ]; do sleep 0.05; done; "
                                  "[ $SLURMD_NODENAME = n2 ] && exec sleep 600; echo \"{}\" >&2; "
                                  "until grep -q Transport out; do sleep 0.05; done; exit 1'",
                                  kRetryExceeded));
  wait_for_events(job, "fabric", 8);
  sysfs("n2").set_link("mlx5_0", false);
  release();
  expect_verdict("node", "on n2, mlx5_0:1 down");
  const Json verdict = summary_of(job).at("verdict");
  EXPECT_EQ(verdict.at("nodes"), "n2");
  EXPECT_THAT(texts_at(verdict, "consequences"), Contains(HasSubstr("RDMA")));
}

TEST_F(Verdict, RetriesWithNoCulpritAreUnknown) {
  start_recorded(2);
  submit("-N2 -o out", format("srun sh -c 'echo \"{}\" >&2; exit 1'", kRetryExceeded));
  expect_verdict("unknown", "could not reach");
}

TEST_F(Verdict, ManyNodesThatLoseTheirGroupAreTheFabricsFault) {
  start_recorded(3);
  hold_job(3, "exit 1");
  for (const char* node : {"n1", "n2", "n3"}) sysfs(node).interface("ib0").set("carrier", "0");
  release();
  expect_verdict("fabric", "3 nodes (n[1-3]) lost their IPoIB broadcast group");
}

TEST_F(Verdict, AServerThatAllClientsLoseIsTheStoragesFault) {
  start_recorded(3);
  hold_job(3, "exit 1");
  for (const char* node : {"n1", "n2", "n3"}) lose_lustre(node);
  release();
  expect_verdict("storage", "10.4.0.9@o2ib (work-OST0007)");
}

TEST_F(Verdict, AServerThatOneClientLosesIsNotBlamed) {
  start_recorded(3);
  hold_job(3, "exit 1");
  lose_lustre("n2");
  release();
  expect_verdict("unknown", "could not reach");
}

TEST_F(Verdict, OneRankOutOfMemoryIsTheApplicationsFault) {
  start_recorded(2);
  launch("srun -K -N2 sleep 600");
  const int pid = wait_for_events(1, "task.start", 2)[1].at("pid");
  wait_for_events(1, "fabric", 4);
  log_in_kernel("n2", format("Memory cgroup out of memory: Killed process {} (sleep) "
                             "total-vm:9000kB, anon-rss:8000kB, file-rss:0kB",
                             pid));
  kill(pid, SIGKILL);
  expect_verdict("application",
                 "rank 1 of step 0 was killed by SIGKILL on n2, having run out of memory");
  EXPECT_THAT(texts_at(summary_of(1).at("verdict"), "consequences"), Contains(HasSubstr("rank 0")));
}

TEST_F(Verdict, ASegfaultBesideOldOrUnrelatedPortErrorsIsTheApplicationsFault) {
  sysfs("n1").add_infiniband_port("mlx5_1").set("counters/symbol_error", "60000");
  sysfs("n1").add_ipoib("ib1", "mlx5_1").set("carrier", "0");
  start_recorded(1);
  hold_job(1, "exec crasher");
  sysfs("n1").port("mlx5_0").set("counters/symbol_error", "7");
  release();
  expect_verdict("application", "SIGSEGV");
}

TEST_F(Verdict, SuccessAndACancelAreNobodysFault) {
  start_recorded(2);
  must(run("srun -N2 true"));
  expect_verdict("none", "exited with status 0");

  submit("-N2 -o out", answering_sigterm("srun sleep 600 &"));
  wait_for_events(2, "task.start", 3);
  must(run("scancel 2"));
  expect_verdict("none", "the job was cancelled", 2);

  EXPECT_THAT(run("stepmortem list --node n1 --json").json().at("jobs"), IsEmpty());
}

TEST_F(Verdict, ASlowEpilogDoesNotMakeACancelOrARequeueTheScriptsFault) {
  configure("TaskStacks=no");  // So that the signal is not seen.
  start_recorded(1, "Epilog=" + files().write_script("epilog", "exec /bin/sleep 600"));
  const auto script = answering_sigterm("touch up.$SLURM_JOB_ID");
  const int cancelled = submit("-o out.%j", script);
  const int requeued = submit("-o out.%j", script);
  const int without_output = submit("-o /dev/null", script);
  const int failed =
      submit("-o out.%j", "touch up.4; until [ -e go ]; do sleep 0.05; done; exit 1");
  wait_until("all four run", [&] { return run("ls up.{1..4}").status == 0; });
  must(run(format("scancel {} {}; scontrol requeue {}", cancelled, without_output, requeued)));
  release();
  const auto verdict_of = [&](int job) {
    wait_for_events(job, "job.state", 1);
    must(run(format("flock -s spool.n1/jobs/{}/batch.recorder-* true", job)));
    const Json verdict = show(job).json().at("verdict");
    return text_at(verdict, "blame") + ": " + text_at(verdict, "summary");
  };
  EXPECT_EQ(verdict_of(cancelled), "none: the job was cancelled");
  EXPECT_EQ(verdict_of(requeued), "none: the job was requeued");
  EXPECT_EQ(verdict_of(without_output), "none: the job was cancelled, requeued or preempted");
  EXPECT_THAT(verdict_of(failed), StartsWith("application: "));
  EXPECT_THAT(must(run("sdiag")), testing::AllOf(HasSubstr("REQUEST_JOB_INFO_SINGLE "),
                                                 Not(HasSubstr("REQUEST_JOB_INFO "))));
}

TEST_F(Verdict, AnExitOnSlurmsSigtermIsNoFailureButOneOnTheJobsOwnIs) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  launch("srun sh -c " + quote(answering_sigterm("touch started")));
  wait_until("the task runs", [&] { return path_exists(files().path("started")); });
  must(run("scancel --signal=TERM 1.0"));
  expect_verdict("none", "exited with status 1 on n1, after Slurm sent SIGTERM");

  run("srun sh -c 'trap \"exit 1\" TERM; kill $$'");
  expect_verdict("application", "exited with status 1", 2);
}

TEST_F(Verdict, AWarningBySigtermIsNoCancel) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  const auto warn = [&](const char* handler) {
    const int job = submit(
        "-o out.%j", format("trap '{}' TERM; touch up.$SLURM_JOB_ID; sleep 600 & wait", handler));
    wait_until("the script runs", [&] { return path_exists(files().path(format("up.{}", job))); });
    must(run(format("scancel --batch --signal=TERM {}", job)));
    return job;
  };
  expect_verdict("unknown", "after Slurm sent SIGTERM that did not end the job", warn("exit 2"));
  EXPECT_THAT(files().read("out.1"), HasSubstr("CANCELLED AT"));
  expect_verdict("application", "crashed", warn("srun crasher; exit 1"));
}

TEST_F(Verdict, ACrashIsNoConsequenceOfTheRequeueThatItLedTo) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  submit("-o out", "srun crasher || scontrol requeuehold $SLURM_JOB_ID; sleep 600");
  wait_for_events(1, "job.state", 1);
  must(run("flock -s spool.n1/jobs/1/batch.recorder-* true"));
  EXPECT_EQ(show(1).json().at("verdict").at("blame"), "application") << show(1, "--full").out;
}

TEST_F(Verdict, AnOomKillBelongsToTheStepWhoseCgroupItNames) {
  start_recorded(1);
  hold_job(1, "exit 1");
  // Neither pid is known to the recorder, and the other job's program has the same name.
  for (const int job : {77, 1}) {
    log_in_kernel("n1", "solver invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0");
    log_in_kernel("n1", format("oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=step_0,"
                               "mems_allowed=0,oom_memcg=/slurm/uid_0/job_{0},task_memcg=/slurm/"
                               "uid_0/job_{0}/step_0/task_0,task=solver,pid=500000{0},uid=0",
                               job));
    log_in_kernel("n1", format("Memory cgroup out of memory: Killed process 500000{} (solver) "
                               "total-vm:9000kB, anon-rss:8000kB",
                               job));
  }
  release();
  expect_verdict("application", "having run out of memory");
  EXPECT_THAT(to_line(events(1, "log").at(0)), Not(HasSubstr("job 77")));
}

TEST_F(Verdict, AnExitIsUnknownIfNoRecorderWatchedToTheEnd) {
  start_recorded(1);
  hold_job(1, "exit 1");
  kill(recorder("n1"), SIGKILL);
  release();
  wait_for_events(1, "step.end", 1);
  const Json summary = show(1).json();
  EXPECT_EQ(summary.at("verdict").at("blame"), "unknown");
  EXPECT_THAT(texts_at(summary, "notes"),
              Contains(HasSubstr("No recorder watched the job to its end on n1")));

  run("srun false");  // It begins with the recorder dead.
  wait_for_events(2, "step.end", 1);
  EXPECT_EQ(show(2).json().at("verdict").at("blame"), "unknown");
}

TEST_F(Verdict, AFaultThatAStoppedRecorderFindsLaterIsNotTheJobs) {
  start_recorded(1);
  hold_job(1, "exit 1");
  kill(recorder("n1"), SIGSTOP);
  release();
  const Duration ended = *clock_at(wait_for_events(1, "step.end", 1)[0], "uptime_us");
  wait_until("the job is long over", [&] { return uptime() > ended + 4s; });
  sysfs("n1").set_link("mlx5_0", false);
  kill(recorder("n1"), SIGCONT);
  const Json summary = summary_of(1);
  EXPECT_EQ(summary.at("verdict").at("blame"), "unknown");
  EXPECT_THAT(judged(summary), ElementsAre(StartsWith("task.failed")));
  EXPECT_THAT(texts_at(summary, "notes"), Contains(HasSubstr("too late")));
}

TEST_F(Verdict, ATimeLimitIsNobodysFault) {
  start_recorded(1);
  submit("-t 10 -o out", "sleep 600");
  wait_for_events(1, "task.start", 1);
  use_up_time_limit(1);
  expect_verdict("none", "the job reached its time limit");
}

TEST_F(Verdict, CountersSayWhenOtherJobsSharedTheNode) {
  start_recorded(1);
  hold_job(1, "true");
  must(run("srun true"));
  sysfs("n1").port("mlx5_0").set("counters/symbol_error", "7");
  release();
  expect_verdict("none", "status 0");
  EXPECT_THAT(show(1, "").out, HasSubstr("symbol_error +7 (other jobs shared the node)"));
}

TEST_F(Verdict, AStepsWindowOfTheLogsHasNoLineFromBeforeOrAfterIt) {
  start_recorded(1);
  lose_lustre("n1", "10.4.0.1@o2ib");
  hold_job(1, "true");
  lose_lustre("n1", "10.4.0.2@o2ib");
  release();
  summary_of(1);
  lose_lustre("n1", "10.4.0.3@o2ib");
  EXPECT_THAT(each(summary_of(1).at("findings"), "summary"), ElementsAre(HasSubstr("10.4.0.2")));
}

TEST_F(Verdict, OfAJobsOutputOnlyItsOwnErrorsAndLastLinesAreKept) {
  start_recorded(1);
  files().write("out", "old: old.c:1: main: Assertion `earlier_job' failed.\n");
  submit("-o out --open-mode=append", "echo a secret; yes on | head -5; crasher assert");
  summary_of(1);
  EXPECT_THAT(must(run("stepmortem export --node n1 1")),
              testing::AllOf(HasSubstr("zero != 0"), Not(HasSubstr("secret")),
                             Not(HasSubstr("earlier_job"))));
}

}  // namespace
}  // namespace stepmortem::test
