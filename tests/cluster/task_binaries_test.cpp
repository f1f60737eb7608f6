// Which files give a crashed task's frames their names, and that the recorder holds none of them.
#include "tests/cluster/task_stacks_test.h"

namespace stepmortem::test {
namespace {

// The recorder trusts a file only if its process outlived the file's last change by a tick of the
// kernel's clock, which is at most 10 ms. This shell command waits until the file is that old.
std::string until_older_than_a_tick(const std::string& file) {
  return format(R"sh(while [ "$(find {} -newerct "0.01 seconds ago")" ]; do sleep 0.01; done)sh",
                file);
}

TEST_F(TaskStacks, OutliveTheirBinary) {
  start_recorded(1);
  must(run("cp $(command -v crasher) doomed"));
  launch_and_hold("srun ./doomed");
  wait_until_recorder_has_copied("doomed");
  files().remove("doomed");
  go();
  EXPECT_THAT(functions_of(1), Contains("solver::update_cell(int)"));
  EXPECT_THAT(open_files_of_recorder(), Not(HasSubstr("doomed")));
}

TEST_F(TaskStacksAlone, NeverTakeNamesFromTheCopyOfAnEarlierBuild) {
  start_recorded(1);
  must(run("cp $(command -v crasher_fixed) rebuilt"));
  launch_and_hold(
      format("srun --stepmortem=quiet sh -c './rebuilt none; cp $(command -v crasher) rebuilt; {}; "
             "./rebuilt; touch over; exec sleep 600'",
             until_older_than_a_tick("rebuilt")));
  wait_until_recorder_has_copied("rebuilt");
  stop_recorder();
  go();
  wait_for_file("over");
  kill(recorder("n1"), SIGCONT);
  EXPECT_THAT(each(wait_for_events(1, "task.stack", 1)[0].at("frames"), "function"),
              testing::IsSupersetOf({"solver::update_cell(int)", "main"}));
}

TEST_F(TaskStacks, CopyNothingOfAJobThatWantsNoneNorOfALargeProgram) {
  start_recorded(1);
  must(run("cp $(command -v crasher) spared; cp spared large; truncate -s 17M large"));
  launch_and_hold("srun --stepmortem=off ./spared");
  files().remove("waiting");
  launch_and_hold("srun ./large");
  wait_until_recorder_has_caught_up();
  EXPECT_THAT(open_files_of_recorder(), Not(testing::ContainsRegex("spared|large")));
}

TEST_F(TaskStacks, AreFoundInAContainersMounts) {
  start_recorded(1);
  must(run("mkdir inside lower upper; cp $(command -v crasher) lower"));
  int job = 0;
  for (const char* mount : {"-t ramfs none inside; cp lower/crasher inside", "--bind lower inside",
                            "-t overlay -o lowerdir=lower:upper none inside"}) {
    SCOPED_TRACE(mount);
    files().remove("over");
    launch(
        format("srun unshare --mount sh -c 'mount {}; {}; inside/crasher; "
               "until [ -e over ]; do sleep 0.05; done'",
               mount, until_older_than_a_tick("inside/crasher")));
    wait_for_events(++job, "task.crash", 1);
    files().write("over", "");
    EXPECT_THAT(functions_of(job), Contains("solver::update_cell(int)"));
  }
}

// The recorder is stopped before the programs end, so that it cannot let go of anything in time.
TEST_F(TaskStacksAlone, HoldNoFileAndNoMountOfARunningJob) {
  start_recorded(1);
  files().write_script("job", R"(
    mkdir tmpfs bind overlay lower upper; cp $(command -v crasher) lower
    mount -t tmpfs none tmpfs; cp lower/crasher tmpfs
    mount --bind lower bind
    mount -t overlay -o lowerdir=lower:upper none overlay
    for place in tmpfs bind overlay; do
      rm -f waiting; $place/crasher none &
      until [ -e waiting ]; do sleep 0.05; done
    done
    touch running; wait
    umount tmpfs bind overlay > said 2>&1; mv said unmounted)");
  launch("WAIT_FOR=go srun unshare --mount ./job");
  wait_for_file("running");
  wait_until_recorder_has_caught_up();
  stop_recorder();
  EXPECT_THAT(open_files_of_recorder(), Not(testing::ContainsRegex("mnt:|/crasher|/marker")));
  go();
  EXPECT_EQ(wait_for_file("unmounted"), "");
}

// libdw looks for a stripped program's debug file outside the container, and waits at a FIFO.
TEST_F(TaskStacks, LetAJobUnmountWhileItsCrashIsUnwound) {
  start_recorded(1);
  must(run("mkdir inside; mkfifo inside/program.debug"));
  files().write_script("job", format(R"(
    mount --make-rshared /; mount -t ramfs none inside
    cp $(command -v crasher_stripped) inside/program; {}; inside/program
    until [ -e go ]; do sleep 0.05; done
    umount inside > said 2>&1; mv said unmounted)",
                                     until_older_than_a_tick("inside/program")));
  launch("srun --stepmortem=quiet unshare --mount ./job");
  wait_until("the unwinder has the program open", [&] {
    return contains(
        shell(format("for child in $(pgrep -P {}); do ls -l /proc/$child/fd; done", recorder("n1")))
            .out,
        "/program");
  });
  go();
  EXPECT_EQ(wait_for_file("unmounted"), "");
}

TEST_F(TaskStacksAlone, SayThatTheFileWasGone) {
  start_recorded(1);
  launch_and_hold("srun crasher none");  // Keeps perf on.
  stop_recorder();
  run("mkdir inside; srun --stepmortem=quiet unshare --mount sh -c 'mount -t tmpfs none inside; cp "
      "$(command -v crasher) inside; inside/crasher; umount inside'");
  kill(recorder("n1"), SIGCONT);
  EXPECT_THAT(text_at(only_crash(2), "why_cut"), HasSubstr("inside/crasher was gone"));
}

// The recorder is stopped meanwhile, so that it finds only what was put in the binary's place.
TEST_F(TaskStacksAlone, NeverTakeNamesFromWhatReplacedTheBinary) {
  start_recorded(1);
  launch_and_hold("srun crasher");  // Keeps perf on.
  int job = 1;
  for (const char* replace :
       {"cp $(command -v crasher_lld) swapped", "mkfifo swapped", "truncate -s 100G swapped",
        "head -c 5000 $(command -v crasher) > swapped"}) {
    SCOPED_TRACE(replace);
    stop_recorder();
    run(
        format("rm -f swapped; cp $(command -v crasher) swapped; srun --stepmortem=quiet "
               "./swapped; rm swapped; {}",
               replace));
    kill(recorder("n1"), SIGCONT);
    const Json crash = only_crash(++job);
    EXPECT_EQ(crash.at("complete"), false);
    EXPECT_THAT(each(crash.at("frames"), "function"), testing::Each(""));
    EXPECT_THAT(crash.at("frames"), Not(IsEmpty())) << crash;
  }
}

// The inode stays, and the time of modification is an old one.
TEST_F(TaskStacksAlone, NeverTakeNamesFromWhatOverwroteTheBinary) {
  start_recorded(1);
  launch_and_hold("srun crasher");  // Keeps perf on.
  int job = 1;
  for (const char* program : {"crasher", "crasher_no_id"}) {
    SCOPED_TRACE(program);
    stop_recorder();
    run(
        format("cp $(command -v {}) swapped; srun --stepmortem=quiet ./swapped; "
               "cp -p $(command -v crasher_fixed) swapped",
               program));
    kill(recorder("n1"), SIGCONT);
    const Json crash = only_crash(++job);
    EXPECT_THAT(text_at(crash, "why_cut"), HasSubstr("not known to be the file that was loaded"));
    EXPECT_THAT(each(crash.at("frames"), "function"), ElementsAre(""));
  }
}

}  // namespace
}  // namespace stepmortem::test
