// Looking at a job's stacks changes nothing for the job, the node or another user.
#include "tests/cluster/hang_test.h"
#include "tests/support/private_mounts.h"

namespace stepmortem::test {
namespace {

class HarmlessLooks : public HangTest {
 protected:
  // Two at a time. Returns what each printed, errors too.
  Texts look_ten_times() const {
    run(
        format("seq 10 | xargs -P 2 -I@ sh -c 'exec > look@ 2>&1; "
               "stepmortem stacks {} --here --node n1 | stepmortem stacks --full -'",
               job));
    Texts looks;
    for (int number = 1; number <= 10; ++number)
      looks.push_back(files().read(format("look{}", number)));
    return looks;
  }

  std::size_t perf_rings() const {
    return std::stoul(run(format("grep -c perf_event /proc/{}/maps", recorder("n1"))).out);
  }
};

TEST_F(HarmlessLooks, ARankInEpollWaitSeesNoInterruption) {
  start_recorded(1);
  start_job("", "srun waiter epoll");
  wait_for_stacks(
      [](const Json& answer) { return contains(text_at(answer, "summary"), "in epoll_wait"); });
  EXPECT_THAT(look_ten_times(), Contains(HasSubstr("epoll_wait")));
  release();
  EXPECT_THAT(told(summary_of(job)), HasSubstr("exited with status 0"));
  EXPECT_EQ(files().read("out.1"), "0 interruptions\n");
  EXPECT_THAT(events(job, "step.stacks"), IsEmpty());
}

// tests/bench has what they do to its run time.
TEST_F(HarmlessLooks, AHundredLooksLeaveAnMpiJobsResultAsItWas) {
  start_recorded(1);
  start_job("-n2", mpirun("deadlock repeat 200"));
  wait_until("it runs", [&] { return contains(files().read("out.1"), "running"); });
  // A rank may be anywhere in its loop, so only main() is sure to be on its stack. On a busy
  // machine it may also go without a CPU for a whole look.
  const auto shows_a_rank = testing::ContainsRegex(" main +deadlock");
  for (int tens = 0; tens < 10; ++tens) {
    EXPECT_THAT(look_ten_times(),
                AllOf(Contains(shows_a_rank), testing::Each(testing::AnyOf(
                                                  shows_a_rank, HasSubstr("got no CPU in time")))));
  }
  release();
  EXPECT_THAT(told(summary_of(job)), HasSubstr("exited with status 0"));
  EXPECT_THAT(ticket("-n2", mpirun("deadlock repeat 200")), HasSubstr("exited with status 0"));
  EXPECT_THAT(files().read("out.2"), HasSubstr("sum "));
  EXPECT_EQ(must(run("uniq out.1")), must(run("uniq out.2")));
}

TEST_F(HarmlessLooks, ADeadFileSystemHangsNeitherTheCommandNorTheRecorder) {
  PrivateMounts mounts;
  must(run("mkdir served mount; cp $(command -v waiter) served"));
  const auto server = serve_folder("served", "mount");
  start_recorded(1, "KillWait=1");
  // The second job's own program lies there, so that its reader hangs too.
  const int beside = submit("-n2 -o out", "until [ -e go ]; do sleep 0.1; done; " +
                                              mpirun("deadlock file mount/checkpoint"));
  start_job("", "srun mount/waiter mutex");
  wait_until_still();
  kill(server->pid(), SIGSTOP);
  release();

  const auto lost = run_in_background(format("stepmortem stacks {} > lost; touch over", job));
  job = beside;
  const Json answer =
      wait_for_stacks([](const Json& one) { return text_at(one, "progress") == "hung"; });
  EXPECT_THAT(functions_in(answer, 0), Contains("flush_checkpoint"));
  wait_until("the command has returned", [&] { return path_exists(files().path("over")); });
  EXPECT_THAT(files().read("lost"), HasSubstr("no stack: reading its memory and files"));
  run("srun crasher");
  EXPECT_EQ(wait_for_events(3, "task.crash", 1).size(), 1U);
  EXPECT_THAT(told(cancel()), AllOf(StartsWith("none job.ended"), HasSubstr("flush_checkpoint")));
  kill(server->pid(), SIGCONT);
}

TEST_F(HarmlessLooks, FilesAreReadAsTheUserAndNoStackMemoryIsKept) {
  start_recorded(1);
  must(
      run("install -o 65534 -g 0 $(command -v waiter) .; mkdir -m 755 locked; install -m 755 "
          "waiter locked/"));
  start_job("--uid=65534 --gid=65534 -o /dev/null", "exec ./waiter mutex on-the-stack-only");
  EXPECT_THAT(text_at(wait_until_still(), "summary"), HasSubstr("from audit ("));
  EXPECT_THAT(told(cancel()), HasSubstr("from audit ("));
  EXPECT_EQ(run("grep -rl on-the-stack-only spool.n1 run.n1").out, "");

  start_job("--uid=65534 --gid=65534 -o /dev/null", "exec locked/waiter mutex");
  wait_until_still();
  must(run("chmod 700 locked"));
  EXPECT_THAT(must(run("stepmortem stacks 2")),
              AllOf(HasSubstr("Permission denied"), Not(HasSubstr("audit"))));
}

TEST_F(HarmlessLooks, TheUserAndTheSiteCanSwitchThemOff) {
  start_recorded(1);
  const std::size_t at_rest = perf_rings();
  start_job("", "exec sleep 600");
  const int watched = job;
  const int unwatched = submit("--stepmortem=off", "sleep 600");
  wait_for_events(unwatched, "task.start", 1);
  wait_until_still();
  EXPECT_EQ(perf_rings(), at_rest + 1);
  job = unwatched;
  EXPECT_THAT(run(format("stepmortem stacks {}", job)).err,
              HasSubstr("No stacks from n1: the job has --stepmortem=off."));
  EXPECT_THAT(cancel().at("stacks"), IsEmpty());

  configure("TaskStacks=no");
  start_recorder("n1");
  job = watched;
  EXPECT_THAT(run(format("stepmortem stacks {}", job)).err,
              HasSubstr("No stacks from n1: TaskStacks=no."));
  EXPECT_THAT(cancel().at("stacks"), IsEmpty());
}

TEST_F(HarmlessLooks, AMassCancelOfShortJobsLeavesFewStacksAndNoTrap) {
  constexpr std::size_t kJobs = 24;
  start_recorded(1, "PartitionName=DEFAULT OverSubscribe=FORCE:32");
  const std::size_t at_rest = perf_rings();
  submit(format("--array=1-{} -o /dev/null", kJobs), "exec sleep 600");
  wait_until("each has its trap", [&] { return perf_rings() == at_rest + kJobs; });
  const Duration start = uptime();
  must(run("scancel 1"));
  const auto jobs_with = [&](const char* text) {
    return std::stoul(run(format("grep -rl '{}' spool.n1/jobs | wc -l", text)).out);
  };
  wait_until("each has stacks or a note", [&] {
    return jobs_with("step.stacks") + jobs_with("too many ended at once") == kJobs;
  });
  EXPECT_GE(jobs_with("step.stacks"), 8U);
  EXPECT_LE(jobs_with("step.stacks"), 8U + static_cast<std::size_t>((uptime() - start) / 10s));
  EXPECT_EQ(perf_rings(), at_rest);
}

}  // namespace
}  // namespace stepmortem::test
