// The stacks of jobs' own processes, through real perf events.
#include "tests/cluster/task_stacks_test.h"

#include <algorithm>
#include <csignal>

namespace stepmortem::test {
namespace {

struct Case {
  const char* name;
  std::string command;
  int signal;
  const char* function;  // In some frame.
};

void PrintTo(const Case& one, std::ostream* stream) {
  *stream << one.name;
}

class EachProgram : public RecordedTest, public testing::WithParamInterface<Case> {};

TEST_P(EachProgram, GetsItsStack) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  run("srun " + GetParam().command);
  const Json summary = summary_of(1);
  ASSERT_EQ(summary.at("crashes").size(), 1U) << show(1, "--full").out;
  const Json& crash = summary.at("crashes")[0];
  EXPECT_EQ(crash.at("signal"), GetParam().signal);
  EXPECT_EQ(crash.at("count"), 1);
  EXPECT_EQ(crash.at("ranks"), "0");
  EXPECT_EQ(crash.at("complete"), true) << show(1, "--full").out;
  EXPECT_THAT(each(crash.at("frames"), "function"), Contains(HasSubstr(GetParam().function)));
  EXPECT_EQ(summary.at("verdict").at("blame"), "application");
}

INSTANTIATE_TEST_SUITE_P(
    TaskStacks, EachProgram,
    testing::Values(
        Case{"abort", "crasher assert", SIGABRT, "solver::check_input()"},
        Case{"bus", "crasher bus", SIGBUS, "solver::read_past_file()"},
        Case{"fpe", "crasher fpe", SIGFPE, "solver::divide()"},
        Case{"ill", "crasher ill", SIGILL, "solver::trap()"},
        Case{"trap", "crasher trap", SIGTRAP, "solver::hit_breakpoint()"},
        Case{"thread", "crasher thread", SIGSEGV, "solver::update_cell(int)"},
        Case{"null_call", "crasher null_call", SIGSEGV, "solver::call_nothing()"},
        Case{"handler", "crasher handler", SIGABRT, "solver::update_cell(int)"},
        Case{"static", "crasher_static assert", SIGABRT, "solver::check_input()"},
        Case{"fixed", "crasher_fixed", SIGSEGV, "solver::update_cell(int)"},
        Case{"lld", "crasher_lld", SIGSEGV, "solver::update_cell(int)"},
        Case{"no_build_id", "crasher_no_id", SIGSEGV, "solver::update_cell(int)"},
        Case{"stripped", "crasher_stripped", SIGSEGV, "__libc_start_main"},
        Case{"dlopen", "crasher dlopen " + built("tests/libcrash_library.so"), SIGSEGV,
             "crash_in_library"},
        Case{"wrapped", "timeout 60 crasher", SIGSEGV, "solver::update_cell(int)"},
        Case{"fortran", "fortran_job", SIGSEGV, "relax_grid"},
        Case{"python", "/usr/bin/python3 -X faulthandler -c 'import ctypes; ctypes.string_at(0)'",
             SIGSEGV, "ffi_call"},
        Case{"ucx", "env LD_PRELOAD=libucs.so.0 crasher", SIGSEGV, "solver::update_cell(int)"}),
    [](const auto& one) { return one.param.name; });

TEST_F(TaskStacks, HaveDemangledNamesInlinedFramesAndLines) {
  start_recorded(1);
  run("srun crasher");
  const Json frames = only_crash(1).at("frames");
  EXPECT_THAT(text_at(frames.at(0), "function"), HasSubstr("store"));
  EXPECT_EQ(frames.at(0).at("inlined"), true);
  EXPECT_EQ(frames.at(1).at("function"), "solver::update_cell(int)");
  EXPECT_EQ(frames.at(2).at("function"), "main");
  const auto line = must(shell(format("sed -n {}p {}", int_at(frames.at(0), "line").value_or(0),
                                      text_at(frames.at(0), "file"))));
  EXPECT_THAT(line, HasSubstr("*nowhere = value"));
}

TEST_F(TaskStacks, OfAnAssertionUnderMpirunOnTwoNodes) {
  start_recorded(2);
  const int job = submit(
      "-N2 -n4 --ntasks-per-node=2 -o out",
      format(". {}; mpirun --map-by node mpi_job go", source("tests/support/testbed/mpi.sh")));
  wait_until("the recorder has visited the ranks on n2", [&] {
    return contains(shell(format("ls -l /proc/{}/fd", recorder("n2"))).out, "memfd:mpi_job");
  });
  go();
  const Json summary = summary_of(job);
  auto crashes = summary.at("crashes").get<std::vector<Json>>();
  // UCX's TCP transport may fail an assertion of its own when a peer is gone.
  erase_if(crashes, [](const Json& one) { return contains(to_line(one), "ucs_fatal_error"); });
  ASSERT_EQ(crashes.size(), 1U) << files().read("out");
  const Json& crash = crashes[0];
  EXPECT_EQ(crash.at("ranks"), "1");
  EXPECT_EQ(crash.at("nodes"), "n2");
  EXPECT_THAT(each(crash.at("frames"), "function"), Contains(HasSubstr("exchange_halo")));
  EXPECT_THAT(text_at(crash, "assertion"), HasSubstr("halo_width > 0"));
  EXPECT_EQ(summary.at("verdict").at("blame"), "application");
  EXPECT_THAT(text_at(summary.at("verdict"), "summary"),
              AllOf(HasSubstr("mpi_job (rank 1) crashed with SIGABRT"), HasSubstr("halo_width")));
  EXPECT_THAT(show(job, "").out,
              HasSubstr("n[1-2]: mlx5_0:1 ACTIVE at 200 Gb/s, ib0 joined, no new errors"));
  must(run_health_check("n2"));
  EXPECT_FALSE(is_drained("n2"));
}

TEST_F(TaskStacks, OfAChildWhoseScriptCarriesOnAreToldAtTheBatchStepsEnd) {
  start_recorded(1);
  const int job =
      submit("-o out", "crasher; crasher; crasher fpe; until [ -e go ]; do sleep 0.05; done");
  wait_for_events(job, "task.crash", 3);
  go();
  EXPECT_THAT(each(summary_of(job).at("crashes"), "process"), ElementsAre("crasher", "crasher"));
  EXPECT_EQ(must(run("grep -c 'stepmortem: crasher .* on n1 crashed with SIG' out")), "2");
  EXPECT_THAT(files().read("out"), HasSubstr("solver::divide()"));
}

TEST_F(TaskStacks, OfManyRanksAreAllCountedStoredOnceAndToldOnce) {
  start_recorded(1);
  launch("WAIT_FOR=go srun -n64 --overcommit crasher 2> err; touch over");
  wait_for_events(1, "task.start", 64);
  go();
  const Json crashes = summary_of(1).at("crashes");
  int count = 0;
  for (const Json& crash : crashes) {
    count += crash.at("count").get<int>();
    EXPECT_TRUE(crash.at("complete") == true || crash.contains("why_cut"));
  }
  EXPECT_EQ(count, 64);
  EXPECT_EQ(events(1, "task.stack").size(), 1U);
  wait_until("srun has ended", [&] { return path_exists(files().path("over")); });
  EXPECT_EQ(must(run("grep -c 'stepmortem: .*update_cell' err")), "1");
}

TEST_F(TaskStacks, AreCountedEvenIfTheRingHadNoRoomForThem) {
  start_recorded(1);
  launch_and_hold("srun sh -c 'crasher children 100; touch over; exec sleep 600'");
  kill(recorder("n1"), SIGSTOP);
  go();
  wait_until("all have crashed", [&] { return path_exists(files().path("over")); });
  kill(recorder("n1"), SIGCONT);
  EXPECT_THAT(each(wait_for_events(1, "task.crash", 100), "problem"),
              Contains(HasSubstr("buffer was full")));
}

TEST_F(TaskStacks, OfACrashLoopAreLimitedAndTheRestCounted) {
  start_recorded(1);
  run("srun crasher children 1100");
  EXPECT_THAT(texts_at(summary_of(1), "notes"), Contains(HasSubstr("76 more crashes")));
  EXPECT_EQ(events(1, "task.crash").size(), 1024U);
}

TEST_F(TaskStacks, AreQuietOrOffAsTheUserAsks) {
  start_recorded(1);
  EXPECT_THAT(run("srun crasher").err,
              testing::ContainsRegex("stepmortem: rank 0, crasher .* on n1 crashed with SIGSEGV"));
  EXPECT_THAT(run("srun --stepmortem=quiet crasher").err, Not(HasSubstr("stepmortem")));
  EXPECT_THAT(functions_of(2), Contains("main"));
  EXPECT_THAT(run("srun --stepmortem=off crasher").err, Not(HasSubstr("stepmortem")));
  EXPECT_THAT(text_at(only_crash(3), "why_cut"), HasSubstr("--stepmortem=off"));
  EXPECT_THAT(functions_of(submit("--stepmortem=off -o out", "srun crasher; true")), IsEmpty());
  EXPECT_THAT(files().read("out"), Not(HasSubstr("stepmortem")));
  EXPECT_EQ(must(run("srun --stepmortem=qiet echo ran")), "ran");
}

TEST_F(TaskStacks, AreReadWithTheUsersRights) {
  start_recorded(1);
  must(run("cp $(command -v crasher) readable; cp readable closed; chmod 711 closed"));
  run(format("{0} srun ./readable; {0} srun ./closed", as(kNobody)));
  EXPECT_THAT(functions_of(1), Contains("main"));
  EXPECT_THAT(text_at(only_crash(2), "why_cut"), HasSubstr("Permission denied"));
  EXPECT_THAT(functions_of(2), ElementsAre(""));
}

TEST_F(TaskStacks, AreTakenBelowASetUidProgram) {
  start_recorded(1);
  must(run(
      "cp $(command -v crasher) $(command -v timeout) .; chown daemon timeout; chmod u+s timeout"));
  run(as(kNobody) + "srun ./timeout 60 ./crasher");
  EXPECT_THAT(functions_of(1), Contains("main"));
}

TEST_F(TaskStacks, InAPidNamespaceHaveTheJobsOwnPidToo) {
  start_recorded(1);
  launch_and_hold(
      "srun unshare --pid --fork sh -c 'crasher & echo $! > pid; wait $!' 2> err; touch over");
  wait_until_recorder_has_caught_up();
  go();
  const Json crash = wait_for_events(1, "task.crash", 1)[0];
  EXPECT_EQ(int_at(crash, "job_pid"), std::stoi(files().read("pid")));
  EXPECT_NE(int_at(crash, "job_pid"), int_at(crash, "pid"));
  wait_for_file("over");
  EXPECT_THAT(files().read("err"), HasSubstr(", or 2 in its pid namespace)"));
}

TEST_F(TaskStacks, AreNotTakenOfTheFirstProcessOfAPidNamespaceThatLivesOn) {
  start_recorded(1);
  launch_and_hold("srun unshare --pid --fork crasher raise");
  wait_until_recorder_has_caught_up();
  go();
  EXPECT_THAT(summary_of(1).at("crashes"), IsEmpty());
}

TEST_F(TaskStacks, OfASlurmstepdInAPidNamespaceAreCountedOnceAndHaveTheirRank) {
  start_recorded(1);
  move_slurmd_into_a_pid_namespace();
  must(run("cp $(command -v crasher) inner"));
  launch_and_hold("srun ./inner");
  wait_until("the recorder has seen it",
             [&] { return contains(open_files_of_recorder(), "inner"); });
  go();
  const Json crash = only_crash(1);
  EXPECT_EQ(crash.at("count"), 1);
  EXPECT_EQ(text_at(crash, "ranks"), "0");
  EXPECT_THAT(each(crash.at("frames"), "function"), Contains("main"));

  launch("FAULT=null@task_exit srun true");
  const Json traced = wait_for_events(2, "crash.threads", 1)[0];
  const auto is_the_crashed_one = [&](const Json& thread) {
    return thread.at("tid") == traced.at("tid");
  };
  const Json& threads = traced.at("threads");
  EXPECT_EQ(std::count_if(threads.begin(), threads.end(), is_the_crashed_one), 1);
}

TEST_F(TaskStacks, OfAnOverflowSayWhatIsMissing) {
  start_recorded(1);
  run("srun crasher overflow");
  EXPECT_THAT(functions_of(1), Contains("solver::recurse(int)"));
  EXPECT_THAT(show(1, "--full").out, HasSubstr("the stack was cut here"));
}

TEST_F(TaskStacks, AreTakenByARecorderThatStartedDuringTheStep) {
  start_recorded(1);
  must(run("cp $(command -v crasher) early"));
  launch_and_hold("srun sh -c './early; true'");
  start_recorder("n1");
  wait_until_recorder_has_copied("early");
  go();
  EXPECT_THAT(functions_of(1), Contains("solver::update_cell(int)"));
}

TEST_F(TaskStacks, AreTakenAfterTheRingHasOverflowed) {
  start_recorded(1);
  must(run("cp $(command -v crasher) unheard"));
  launch(
      "srun sh -c 'until [ -e storm ]; do sleep 0.05; done; workload exec 2000; WAIT_FOR=go "
      "./unheard; true'");
  wait_for_events(1, "fabric", 2);
  kill(recorder("n1"), SIGSTOP);
  files().write("storm", "");
  wait_until("the storm is over", [&] { return path_exists(files().path("waiting")); });
  kill(recorder("n1"), SIGCONT);
  // The records that got through may name the program and still lack some of its mappings.
  wait_for_events(1, "step.note", 1);
  // The reader of namespaces is the one child that stays.
  wait_until("the recorder has listed the processes anew",
             [&] { return run(format("pgrep -cP {}", recorder("n1"))).out == "1\n"; });
  wait_until_recorder_has_copied("unheard");
  go();
  EXPECT_THAT(functions_of(1), Contains("solver::update_cell(int)"));
  EXPECT_THAT(texts_at(summary_of(1), "notes"), Contains(HasSubstr("dropped records")));
}

TEST_F(TaskStacks, OfProcessesOutsideJobsLeaveNothing) {
  start_recorded(1);
  launch_and_hold("srun crasher none");
  EXPECT_EQ(run("crasher").status, 128 + SIGSEGV);
  log_in_kernel("n1",
                "outsider[1234567]: segfault at 0 ip 000055d0c0001234 sp 00007ffc00000000 error 6 "
                "in outsider[55d0c0001000+1000]");
  go();
  EXPECT_THAT(summary_of(1).at("crashes"), IsEmpty());
  EXPECT_EQ(run("grep -r -e outsider -e task.crash spool.n1").out, "");
}

TEST_F(TaskStacks, WithoutPerfTheExitStatusAndTheKernelsLineMakeOneCrash) {
  configure("TaskStacks=no");
  start_recorded(1);
  launch_and_hold("srun crasher");
  wait_for_events(1, "fabric", 2);
  const int pid = wait_for_events(1, "task.start", 1)[0].at("pid");
  log_in_kernel("n1", format("crasher[{}]: segfault at 18 ip 000055d0c0001234 sp 00007ffc00000000 "
                             "error 6 in crasher[55d0c0001000+1000]",
                             pid));
  go();
  const Json crash = only_crash(1);
  EXPECT_EQ(crash.at("count"), 1);
  EXPECT_EQ(crash.at("address"), "0x18");
  EXPECT_THAT(each(crash.at("frames"), "module"), ElementsAre("crasher"));
  EXPECT_THAT(texts_at(summary_of(1), "notes"), Contains(HasSubstr("TaskStacks=no")));
}

TEST_F(TaskStacks, WithoutPerfTheKernelsLineOfATrapNamesItsSignal) {
  configure("TaskStacks=no");
  start_recorded(1);
  launch_and_hold("srun crasher none");
  wait_for_events(1, "fabric", 2);
  log_in_kernel("n1", format("traps: crasher[{}] trap int3 ip:4a11c0 sp:7ffc10 error:0 in "
                             "crasher[400000+200000]",
                             wait_for_events(1, "task.start", 1)[0].at("pid").get<int>()));
  go();
  EXPECT_EQ(only_crash(1).at("signal"), SIGTRAP);
}

TEST_F(TaskStacks, ChangeNothingForSanitizersDebuggersPerfOrCoreFiles) {
  start_recorded(1);
  const auto script = [](const char* command) {
    return format("srun --stepmortem=quiet env -u LD_PRELOAD sh -c {}", quote(command));
  };
  const std::pair<std::string, const char*> trials[] = {
      {script("crasher_asan 2>&1 | grep -o 'AddressSanitizer: SEGV on'"),
       "AddressSanitizer: SEGV on"},
      {script("crasher_asan leak 1 2>&1 | grep -o 'detected memory leaks'"),
       "detected memory leaks"},
      {script("gdb -batch -ex run -ex bt crasher 2>&1 | grep -o '#. .*main ' | grep -o main"),
       "main"},
      {script("perf record -q -e cpu-clock -o p workload compute 100 > /dev/null && perf report -i "
              "p --stdio 2>&1 | grep -om1 compute"),
       "compute"},
      {script("ulimit -c unlimited; python3 -c 'import os; print(os.system(\"exec crasher\"))'"),
       "139"}};
  for (const auto& [command, expected] : trials)
    EXPECT_EQ(trim(run(command).out), expected) << command;
  EXPECT_EQ(run("srun crasher").status, 128 + SIGSEGV);
}

// gdb holds the recorder between its look at the socket and its reading of perf's records.
TEST_F(TaskStacksAlone, AreTakenOfAStepThatBeganWhileTheRecorderWasBusy) {
  start_recorded(1);
  launch("srun sleep 600");  // Keeps perf on.
  wait_for_events(1, "fabric", 2);
  const auto debugger = run_in_background(format(
      "gdb -nx -batch -readnever -p {} -ex 'break stepmortem::PerfEvents::drain' -ex continue "
      "-ex 'shell touch held; until [ -e waiting ]; do sleep 0.05; done' -ex detach; touch free",
      recorder("n1")));
  wait_for_file("held");
  launch_and_hold("srun crasher");
  wait_for_file("free");
  wait_until_recorder_has_caught_up();
  go();
  EXPECT_THAT(functions_of(2), Contains("solver::update_cell(int)"));
}

TEST_F(TaskStacks, AStoppedRecorderCostsACrashedStepOneBoundedWait) {
  start_recorded(1);
  kill(recorder("n1"), SIGSTOP);
  EXPECT_EQ(run("srun -n40 --overcommit crasher").status, 128 + SIGSEGV);
}

TEST_F(TaskStacks, TheRecorderNeverWakesOnAnIdleNode) {
  start_recorded(1);
  must(run("srun true"));
  const auto wake_ups = [&] {
    return must(shell(format("grep ^voluntary /proc/{}/status", recorder("n1"))));
  };
  wait_for_events(1, "fabric", 3);
  wait_for_recorder_to_rest("n1");
  const auto before = wake_ups();
  must(run("workload exec 1000; ! crasher"));
  EXPECT_EQ(wake_ups(), before);
}

}  // namespace
}  // namespace stepmortem::test
