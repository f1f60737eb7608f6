// Where hung jobs are said to stand, while they run and after their end.
#include "tests/cluster/hang_test.h"

namespace stepmortem::test {
namespace {

struct Deadlock {
  const char* name;
  const char* program;
  const char* source;  // Null if it is stripped.
};

class MpiDeadlock : public HangTest, public testing::WithParamInterface<Deadlock> {};

TEST_P(MpiDeadlock, TheOddRankComesFirstWhileItRunsAndAfterACancel) {
  const auto& [name, program, file] = GetParam();
  const bool is_c = !contains(program, "fortran");
  start_recorded(2);
  start_job("-N2 --ntasks-per-node 2", mpirun(program));
  const Json running = wait_until_still();
  const Json ended = cancel();
  // A rank of Open MPI 5 may notice that its peer is dead before its own signal comes.
  if (contains(to_line(ended.at("stacks")), "ompi_mpi_abort")) {
    EXPECT_EQ(running.at("progress"), "hung");
    EXPECT_NE(ended.at("progress"), "moving");
    return;
  }
  for (const Json& answer : {running, ended}) {
    ASSERT_THAT(groups_in(answer), ElementsAre("1 1 n2", "3 0,2-3 n[1-2]"));
    EXPECT_EQ(answer.at("progress"), "hung");
    EXPECT_THAT(functions_in(answer, 0).front(), HasSubstr(is_c ? "read" : "MPI_Recv"));
    EXPECT_EQ(functions_in(answer, 1).front(), "MPI_Barrier");
    for (const Json& stack : answer.at("stacks")) EXPECT_EQ(stack.at("complete"), true);
  }
  // The kill gives every register, so it shows whether the frame pointer was guessed right.
  EXPECT_EQ(each(running["stacks"][0]["frames"], "offset").size(),
            each(ended["stacks"][0]["frames"], "offset").size());
  EXPECT_EQ(running["stacks"][0]["frames"][2], ended["stacks"][0]["frames"][2]);
  EXPECT_THAT(
      told(ended),
      StartsWith(
          "none job.ended: the job was cancelled. Ranks 0,2-3 on n[1-2] wait in MPI_Barrier ("));
  if (!file) return;
  const auto sentences =
      format("Ranks 0,2-3 on n[1-2] wait in MPI_Barrier ({}). Rank 1 on n2 {}. The job ",
             line(file, "barrier"),
             is_c ? format("has not moved from flush_checkpoint ({}), in read", line(file, "pipe"))
                  : format("waits in MPI_Recv ({})", line(file, "receive")));
  EXPECT_THAT(text_at(running, "summary"), StartsWith(sentences + "is hung"));
  EXPECT_THAT(told(ended), HasSubstr(sentences + "was hung"));
}

INSTANTIATE_TEST_SUITE_P(Each, MpiDeadlock,
                         testing::Values(Deadlock{"C", "deadlock", "deadlock.c"},
                                         Deadlock{"CO0", "deadlock_O0", "deadlock.c"},
                                         Deadlock{"CStripped", "deadlock_stripped"},
                                         Deadlock{"CO0Stripped", "deadlock_O0_stripped"},
                                         Deadlock{"Fortran", "fortran_deadlock", "deadlock.f90"},
                                         Deadlock{"FortranO0", "fortran_deadlock_O0",
                                                  "deadlock.f90"},
                                         Deadlock{"FortranStripped", "fortran_deadlock_stripped"}),
                         [](const auto& one) { return one.param.name; });

class Hangs : public HangTest {
 protected:
  void start_python_deadlock() {
    start_job("-n3", mpirun("/usr/bin/python3 " + source("tests/support/programs/deadlock.py")));
  }
};

// Beside other tests, py-spy can miss its deadline.
using HangsAlone = Hangs;

TEST_F(HangsAlone, PythonFramesOutliveTheRanks) {
  if (run("command -v py-spy").status != 0) GTEST_SKIP() << "py-spy is not installed";
  start_recorded(1);
  start_python_deadlock();
  const auto sentences = format(
      "Ranks 0,2 on n1 wait in MPI_Barrier ({}). Rank 1 on n1 has not moved from save_model ({})",
      line("deadlock.py", "barrier"), line("deadlock.py", "lock"));
  const Json running = wait_until_still();
  EXPECT_THAT(text_at(running, "summary"), StartsWith(sentences));
  EXPECT_THAT(texts_at(running, "notes"), IsEmpty());
  const Json ended = cancel();
  EXPECT_THAT(told(ended), HasSubstr(sentences));
  EXPECT_THAT(functions_in(ended, 0), testing::IsSupersetOf({"save_model", "train", "<module>"}));
  EXPECT_THAT(show(job, "").out, AllOf(HasSubstr("(Python)"), Not(HasSubstr("PyEval_EvalCode"))));
  EXPECT_THAT(show(job, "--full").out, HasSubstr("PyEval_EvalCode"));
  EXPECT_THAT(run("stepmortem doctor --node n1").out, Not(HasSubstr("py-spy")));
}

TEST_F(Hangs, WithoutPySpyTheCFramesAreGivenAndTheDoctorSaysSo) {
  if (path_exists("/usr/bin/py-spy") || path_exists("/usr/local/bin/py-spy"))
    GTEST_SKIP() << "py-spy is installed";
  launch("exec env PATH=/usr/bin $(command -v stepmortem-recorder) --node n1");
  start(1);
  start_python_deadlock();
  const Json answer = wait_until_still();
  EXPECT_THAT(groups_in(answer), ElementsAre("1 1 n1", "2 0,2 n1"));
  EXPECT_THAT(functions_in(answer, 1), AllOf(Contains("MPI_Barrier"), Contains("PyEval_EvalCode")));
  EXPECT_THAT(texts_at(answer, "notes"), ElementsAre("No Python frames: py-spy is not installed."));
  EXPECT_THAT(run("stepmortem doctor --node n1").out, HasSubstr("py-spy is not installed"));
}

TEST_F(Hangs, ThreadsThatWaitForEachOthersMutexAreNamed) {
  start_recorded(1);
  start_job("", "srun waiter mutex");
  const auto running = text_at(wait_until_still(), "summary");
  for (const auto& summary : {running, told(cancel())}) {
    EXPECT_THAT(summary,
                HasSubstr(format(
                    "A thread of rank 0 on n1 has not moved from audit ({}), in pthread_mutex_lock",
                    line("waiter.cpp", "audit"))));
    EXPECT_THAT(summary, HasSubstr(format("post<...> ({}), in pthread_mutex_lock",
                                          line("waiter.cpp", "post"))));
    EXPECT_THAT(summary, HasSubstr(" hung, for "));
  }
  EXPECT_THAT(show(job, "").out, Not(HasSubstr("std::map<std::")));
  EXPECT_THAT(show(job, "--full").out, HasSubstr("post<std::map<std::"));
  EXPECT_THAT(show(job, "--html").out,
              AllOf(HasSubstr("<div id=stacks>"), HasSubstr("post&#60;...&#62;"),
                    HasSubstr("1 thread of waiter (rank 0)")));
}

// One test for both jobs, since the controller looks for time limits only every 30 s.
TEST_F(Hangs, AtATimeLimitAHungJobIsToldFromOneThatIsOutOfTime) {
  start_recorded(2, "KillWait=2");
  start_job("-t 10 -w n1 -n3", "export HANDLES_SIGTERM=1; " + mpirun("deadlock vfork"));
  const int hung = job;
  // The child of vfork() is a process of the rank's too.
  wait_until_still();
  start_job("-t 10 -w n2 -n2", "export HANDLES_SIGTERM=1; " + mpirun("deadlock solve 1000000000"));
  wait_for_stacks([](const Json& answer) { return text_at(answer, "progress") == "moving"; });
  for (const int id : {hung, job}) use_up_time_limit(id);

  const Json out_of_time = summary_of(job);
  EXPECT_THAT(told(out_of_time), StartsWith("none job.ended: the job reached its time limit. The "
                                            "job was out of time: all 2 ranks moved"));
  EXPECT_THAT(text_at(out_of_time.at("verdict"), "next"), HasSubstr("more time"));
  job = hung;
  const Json summary = summary_of(job);
  EXPECT_THAT(
      told(summary),
      StartsWith(format("none job.ended: the job reached its time limit. Ranks 0,2 on n1 wait in "
                        "MPI_Barrier ({}). Rank 1 on n1 has not moved from start_helper ({})",
                        line("deadlock.c", "barrier"), line("deadlock.c", "vfork"))));
  EXPECT_THAT(told(summary),
              AllOf(HasSubstr("and waits in the kernel ("), HasSubstr("The job was hung")));
  EXPECT_THAT(texts_at(summary.at("stacks").at(0).at("kernel"), "stack"),
              Contains(HasSubstr("vfork")));
}

TEST_F(Hangs, RanksThatMpirunKillsBeforeSlurmDoesHaveTheirStacks) {
  start_recorded(2);
  // The script outlives mpirun, whose daemons have ended by the time of the cancel.
  start_job("-N2 --ntasks-per-node 2", mpirun("deadlock") + " & echo $! > mpirun; wait; sleep 600");
  wait_until_still();
  must(run("kill $(cat mpirun)"));
  wait_for_events(job, "step.stacks", 2);
  EXPECT_THAT(show(job).json().at("stacks"), IsEmpty());
  EXPECT_THAT(groups_in(cancel()), ElementsAre("1 1 n2", "3 0,2-3 n[1-2]"));
}

TEST_F(Hangs, ARankThatLeftJustBeforeTheKillCountsAsMissing) {
  start_recorded(1);
  files().write_script("rank",
                       "[ $SLURM_PROCID = 0 ] && exec waiter mutex; echo $$ > pid; read < go");
  must(run("mkfifo go"));
  start_job("-n2", "srun ./rank");
  EXPECT_EQ(wait_until_still().at("progress"), "hung");
  must(run("echo > go"));
  wait_until("rank 1 has left", [&] { return run("kill -0 $(cat pid)").status != 0; });
  const Json ended = cancel();
  EXPECT_EQ(ended.at("stacks_missing"), 1);
  EXPECT_EQ(ended.at("progress"), "unknown");
}

// Slurm signals the program before the script, which may have ended by its own turn.
TEST_F(Hangs, AFirstThreadThatWaitsForAWorkerIsNotHung) {
  start_recorded(1);
  start_job("", "nice waiter worker");
  wait_for_stacks([](const Json& answer) {
    EXPECT_NE(text_at(answer, "progress"), "hung");
    return text_at(answer, "progress") == "moving";
  });
  EXPECT_THAT(told(cancel()), HasSubstr("The job was still moving"));
}

// Its C stack is the same at every look, and recv() counts as no I/O.
TEST_F(Hangs, APythonLoopThatIsAlwaysInOneCallIsNotHung) {
  start_recorded(1);
  files().write("loop.py", R"(import socket, threading, time
near, far = socket.socketpair()
def feed():
    while far.send(b"x"): time.sleep(0.02)
threading.Thread(target=feed).start()
byte = bytearray(1)
while near.recv_into(byte): pass
)");
  start_job("", "/usr/bin/python3 loop.py");
  const int looping = job;
  // By the time that this one has long stood still, the other would have too.
  start_job("", "waiter mutex");
  wait_until_still();
  EXPECT_EQ(run(format("stepmortem stacks --json {}", looping)).json().at("progress"), "unknown");
}

TEST_F(Hangs, ARankThatKillsItsOwnWorkerAndSucceedsLeavesNoStacks) {
  start_recorded(1);
  files().write("rank.py", R"(import os, subprocess, time
worker = subprocess.Popen(["sleep", "600"])
while not os.path.exists("go"): time.sleep(0.1)
worker.terminate()
worker.wait()
)");
  start_job("", mpirun("-n 1 /usr/bin/python3 rank.py"));
  wait_until_one_is_still("other_stacks");
  release();
  EXPECT_EQ(summary_of(job).at("state"), "completed");
  EXPECT_THAT(events(job, "step.stacks"), IsEmpty());
}

TEST_F(Hangs, WhatASuccessfulJobLeavesBehindGivesNoStacks) {
  start_recorded(1);
  start_job("", "sleep 600 & until [ -e go ]; do sleep 0.1; done");
  wait_until_one_is_still("stacks");
  release();
  EXPECT_EQ(summary_of(job).at("state"), "completed");
  EXPECT_THAT(events(job, "step.stacks"), IsEmpty());
}

TEST_F(Hangs, AJobThatSleepsOrIsStoppedIsNotCalledHung) {
  start_recorded(1);
  start_job("", "sleep 600");
  EXPECT_THAT(text_at(wait_until_still(), "summary"), HasSubstr("making progress is not known"));
  start_job("", "srun waiter mutex");
  EXPECT_EQ(wait_until_still().at("progress"), "hung");
  must(run(format("scancel --signal=STOP {}.0", job)));
  const Json stopped = wait_for_stacks(
      [](const Json& answer) { return contains(text_at(answer, "summary"), "is stopped in"); });
  EXPECT_EQ(stopped.at("progress"), "unknown");
}

// The container outlives SIGTERM. Its last process could be gone before the recorder wakes.
TEST_F(Hangs, AProgramThatOnlyItsContainerSeesHasNames) {
  start_recorded(1, "KillWait=2");
  files().write_script("contained", R"(
    mount -t tmpfs none /mnt; cp $(command -v waiter) /mnt/inside; mkfifo never
    trap : TERM; /mnt/inside mutex; read < never)");
  start_job("", "srun unshare --mount ./contained");
  EXPECT_THAT(text_at(wait_until_still(), "summary"), HasSubstr("from audit ("));
  EXPECT_THAT(told(cancel()), HasSubstr("from audit ("));
}

TEST_F(Hangs, OneStepOrOneTaskOfAnArrayCanBeAskedFor) {
  start_recorded(1);
  start_job("--array=7 -n2",
            "srun -n1 sleep 600 & until squeue -hs | grep -q '\\.0'; do sleep 0.1; done; srun "
            "--overlap -n1 waiter mutex");
  wait_for_stacks([](const Json& answer) { return answer.at("stacks").size() == 4; });
  EXPECT_THAT(each(run("stepmortem stacks --json 1_7.0").json().at("stacks"), "process"),
              ElementsAre("sleep"));
  EXPECT_THAT(run("stepmortem stacks 1_8").err, HasSubstr("Slurm does not know job 1_8"));
}

TEST_F(Hangs, NodesThatDoNotAnswerAreListedAndTheRestIsShown) {
  start_recorded(4);
  start_job("-N4", "srun sleep 600");
  wait_for_stacks([](const Json& answer) { return groups_in(answer) == Texts{"4 0-3 n[1-4]"}; });
  EXPECT_EQ(must(run("squeue --noheader --steps --format %i")), "1.0\n1.batch");
  EXPECT_EQ(must(run("ls spool.n1/jobs")), "1");
  EXPECT_THAT(
      must(run(
          "for n in n1 n2; do stepmortem stacks 1 --here --node $n; done | stepmortem stacks -")),
      HasSubstr("2 ranks of sleep (ranks 0-1) on n[1-2]"));

  configure(R"(RemoteCommand=sh -c 'case $1 in *=n2*) echo no route; exit 255; esac; eval "$1"')");
  must(run(format("kill {}", recorder("n3"))));
  wait_until("the recorder has gone", [&] { return !is_alive(recorder("n3")); });
  const Json answer = run("stepmortem stacks --json 1").json();
  EXPECT_THAT(groups_in(answer), ElementsAre("2 0,3 n[1,4]"));
  EXPECT_EQ(answer.at("silent_nodes"), "n[2-3]");
  EXPECT_THAT(texts_at(answer, "notes"),
              ElementsAre("No stacks from n2: no route.",
                          "No stacks from n3: the recorder is not running."));
}

TEST_F(Hangs, ANodeThatHangsCostsOnlyTheTimeout) {
  start_recorded(2);
  start_job("-N2", "srun sleep 600");
  wait_for_stacks([](const Json& answer) { return groups_in(answer) == Texts{"2 0-1 n[1-2]"}; });
  configure(R"(RemoteCommand=sh -c 'case $1 in *=n2*) sleep 600; esac; eval "$1"')");
  const Ran ran = run("stepmortem stacks --timeout 6 1");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("1 rank of sleep (rank 0) on n1"),
                             HasSubstr("No stacks from n2: no answer in time.")));
}

TEST_F(Hangs, AJobThatIsNotRunningGetsAClearMessage) {
  start_recorded(1);
  must(run("srun true"));
  wait_for_job_to_end(1);
  submit("--hold", "true");
  const auto refusal = [&](const std::string& command) {
    const Ran ran = run(command);
    return format("{} {}{}", ran.status, ran.out, trim(ran.err));
  };
  EXPECT_EQ(
      refusal("stepmortem stacks 1"),
      "1 stepmortem: job 1 has ended (COMPLETED); \"stepmortem show 1\" has what was recorded");
  EXPECT_EQ(refusal("stepmortem stacks 2"),
            "1 stepmortem: job 2 is PENDING, and has no processes yet");
  EXPECT_THAT(refusal("stepmortem stacks 99"),
              StartsWith("1 stepmortem: Slurm does not know job 99;"));
  EXPECT_THAT(refusal("stepmortem stacks next"),
              StartsWith("2 stepmortem: 'next' is not a job id"));
  EXPECT_THAT(refusal("stepmortem stacks 1 --timeout soon"), StartsWith("2 stepmortem: --timeout"));
  EXPECT_THAT(refusal("echo hello | stepmortem stacks -"),
              StartsWith("1 stepmortem: standard input has no answer"));
  EXPECT_EQ(refusal("setpriv --reuid 65534 stepmortem stacks 1"),
            "1 stepmortem: only root can take a job's stacks");
}

}  // namespace
}  // namespace stepmortem::test
