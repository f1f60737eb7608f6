// The recorder's children must show neither to a job nor to its Epilog.
#include <csignal>

#include "tests/cluster/site_test.h"
#include "tests/support/private_mounts.h"

namespace stepmortem::test {
namespace {

class UnseenHelpers : public SiteTest {
 protected:
  // No other test runs as these.
  static constexpr int kGames = 5, kMan = 6, kLp = 7;

  // It notes all processes of the user, with no pause, for about a fifth of a second.
  std::string watchful_epilog() const {
    return "Epilog=" + files().write_script("epilog", format(R"(cd {}
      for look in $(seq 20); do /bin/ps -o args= -u $SLURM_JOB_UID -U $SLURM_JOB_UID; done >> leftovers
      [ ! -s leftovers ])",
                                                             files().path()));
  }
};

TEST_F(UnseenHelpers, TheReaderOfAJobsOutputIsNoLeftoverAndHasNoMoreRightsThanTheUser) {
  start_recorded(1, watchful_epilog());
  files().write("secret", "KeyError: 'of root'\n");
  must(run("chmod 600 secret"));
  for (int round = 0; round < 5; ++round) {
    job =
        submit_as(kGames, "", "chmod 600 out.$SLURM_JOB_ID; seq 60000; echo 'KeyError: 7'; exit 1");
    EXPECT_THAT(told(summary_of(job)), HasSubstr("KeyError: 7"));
  }
  job = submit_as(kGames, "", "ln -sf ../secret out.$SLURM_JOB_ID; exit 1");
  EXPECT_THAT(to_line(summary_of(job)), Not(HasSubstr("of root")));
  EXPECT_EQ(files().read("leftovers"), "");
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(UnseenHelpers, PySpyIsGoneBeforeTheEpilogRuns) {
  files().write_script("bin/py-spy", "touch " + files().path("home/spying") + "; exec sleep 600");
  start_recorded(1, watchful_epilog());
  must(run("mkfifo -m 666 fifo"));
  job = submit_as(kMan, "", "python3 -c 'open(\"../fifo\").read()'");
  wait_until("py-spy runs", [&] { return path_exists(files().path("home/spying")); });
  must(run("echo > fifo"));
  wait_for_job_to_end(job);
  EXPECT_EQ(files().read("leftovers"), "");
}

// Such a mount admits only processes all of whose ids are the user's.
TEST_F(UnseenHelpers, AProgramOnTheUsersOwnFuseMountStillGetsItsStack) {
  PrivateMounts mounts;
  must(run("mkdir served mount; cp $(command -v crasher) served"));
  const auto server = run_in_background(format(
      "exec setpriv --ruid {0} --rgid {0} --keep-groups bindfs -f --no-allow-other served mount",
      kLp));
  wait_until("it is mounted", [&] { return run(as(kLp) + "test -e mount/crasher").status == 0; });
  ASSERT_NE(run("test -e mount/crasher").status, 0);
  start_recorded(1);
  job = submit_as(kLp, "", "../mount/crasher");
  EXPECT_THAT(to_line(summary_of(job).at("crashes")), HasSubstr("update_cell"));
}

// The `ps` of another test could make an umount fail.
using UnseenHelpersAlone = UnseenHelpers;

TEST_F(UnseenHelpersAlone, NoLookMakesAnUmountFail) {
  start_recorded(1);
  const char* asked = std::getenv("UMOUNTS");
  const int rounds = parse_integer<int>(asked ? asked : "").value_or(500) / 10;
  files().write_script("cycle", format(R"(mkdir $1; for round in $(seq {}); do
      mount -t tmpfs none $1; cp /bin/sleep $1; $1/sleep 0.1
      umount $1 2>> refused || umount -l $1; echo >> unmounted
    done)",
                                       rounds));
  job = submit("-o out", "for lane in $(seq 10); do unshare --mount ./cycle $lane & done; wait");
  wait_for_events(job, "task.start", 1);
  const auto looks = run_in_background(
      "while :; do stepmortem stacks 1 --here --node n1 | grep -c /sleep >> seen; done");
  wait_for_job_to_end(job);
  EXPECT_EQ(files().read("unmounted").size(), static_cast<std::size_t>(rounds) * 10);
  EXPECT_EQ(files().read("refused"), "");
  EXPECT_NE(must(run("grep -cv ^0 seen")), "0");
}

// Only some kernels make it wait for a process that is stuck in an exec, so here it is stopped.
TEST_F(UnseenHelpers, AReaderOfNamespacesThatHangsDoesNotHoldUpTheRecorder) {
  start_recorded(1);
  hold_job(1, "exec crasher");
  std::string reader;
  wait_until("the reader runs", [&] {
    reader = must(run(
        format("ps --ppid {} -o pid=,cls=,ni= | awk '/FF|-20/ {{ print $1 }}'", recorder("n1"))));
    return !reader.empty();
  });
  kill(std::stoi(reader), SIGSTOP);
  release();
  EXPECT_THAT(to_line(summary_of(1).at("crashes")), HasSubstr("update_cell"));
  EXPECT_FALSE(is_alive(std::stoi(reader)));
}

TEST_F(UnseenHelpers, WithTaskStacksCrashesNoLivingThreadIsLookedAt) {
  configure("TaskStacks=crashes");
  start_recorded(1);
  job = submit("-o out", "srun waiter mutex");
  wait_for_events(job, "task.start", 2);
  EXPECT_THAT(run("stepmortem stacks 1").err, HasSubstr("No stacks from n1: TaskStacks=crashes."));
  run("srun crasher");
  EXPECT_THAT(to_line(summary_of(2).at("crashes")), HasSubstr("update_cell"));
  must(run("scancel 1"));
  EXPECT_THAT(summary_of(job).at("stacks"), IsEmpty());
}

}  // namespace
}  // namespace stepmortem::test
