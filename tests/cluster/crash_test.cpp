// slurmstepd really dies, by the fault plugin's doing.
#include <sys/wait.h>

#include <csignal>

#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

struct CrashCase {
  const char* fault;
  const char* hook;
  int signal;
  const char* function;  // Of the fault plugin; it must be in the stack.
};

constexpr CrashCase kCrashCases[] = {
    {"null", "task_exit", SIGSEGV, "write_to_null"},
    {"xfree", "task_exit", SIGSEGV, "free_a_bad_pointer"},
    {"thread", "task_exit", SIGSEGV, "write_to_null"},
    {"call", "task_exit", SIGSEGV, "misbehave"},
    {"abort", "task_exit", SIGABRT, "misbehave"},
    {"double_free", "task_exit", SIGABRT, "free_twice"},
    {"overflow", "task_exit", SIGSEGV, "recurse"},
    {"loader_lock", "task_exit", SIGSEGV, "write_to_null"},
    {"null", "user_init", SIGSEGV, "slurm_spank_user_init"},
    {"null", "unload", SIGSEGV, "at_unload"},
};

class EachCrash : public ClusterTest, public testing::WithParamInterface<CrashCase> {
 protected:
  Json crash_slurmstepd() {
    const CrashCase& crash = GetParam();
    launch(format("FAULT={}@{} srun true", crash.fault, crash.hook));
    const int status = wait_status_of_slurmstepd(slurmstepd_of(1));
    EXPECT_TRUE(WIFSIGNALED(status));
    EXPECT_EQ(WTERMSIG(status), crash.signal);

    const Json summary = show(1).json();
    EXPECT_EQ(summary.at("verdict").at("blame"), "slurm");
    EXPECT_EQ(summary.at("crashes").size(), 1U);
    const Json& shown = summary.at("crashes").at(0);
    EXPECT_EQ(shown.at("signal"), crash.signal);
    EXPECT_THAT(each(shown.at("frames"), "function"), Contains(HasSubstr(crash.function)));
    return shown;
  }
};

TEST_P(EachCrash, IsReportedWithoutARecorder) {
  start(1);
  const Json crash = crash_slurmstepd();
  EXPECT_THAT(crash.at("registers"), Not(IsEmpty()));
  EXPECT_EQ(crash.at("threads_missing"), "no recorder traced it");
  EXPECT_THAT(each(events(1, "crash.stack").at(0).at("modules"), "path"),
              Contains(HasSubstr("libslurmfull.so")));
}

TEST_P(EachCrash, GetsEveryThreadFromTheRecorder) {
  start(1);
  start_recorder("n1");
  const Json crash = crash_slurmstepd();
  EXPECT_EQ(text_at(crash, "threads_missing"), "");
  // By the time of unloading, slurmstepd may have ended all its other threads.
  if (std::string_view(GetParam().hook) != "unload") {
    EXPECT_THAT(crash.at("other_threads"), Not(IsEmpty()));
  }
  for (const Json& thread : crash.at("other_threads")) {
    EXPECT_THAT(thread.at("frames"), Not(IsEmpty()));
  }
  EXPECT_EQ(contains(text_at(crash, "abort_message"), "double free"),
            std::string_view(GetParam().fault) == "double_free");
}

INSTANTIATE_TEST_SUITE_P(Faults, EachCrash, testing::ValuesIn(kCrashCases), [](const auto& entry) {
  return format("{}_in_{}", entry.param.fault, entry.param.hook);
});

using Crashes = ClusterTest;

TEST_F(Crashes, EqualOnesOnTwoNodesAreShownOnce) {
  start(2);
  start_recorder("n1");
  start_recorder("n2");
  launch("FAULT=xfree@task_exit srun -N2 true");
  wait_for_events(1, "crash.threads", 2);

  const Json crashes = show(1).json().at("crashes");
  ASSERT_EQ(crashes.size(), 1U);
  EXPECT_EQ(crashes[0].at("count"), 2);
  EXPECT_EQ(crashes[0].at("nodes"), "n[1-2]");
  EXPECT_EQ(crashes[0].at("phase"), "task_exit");
  EXPECT_EQ(crashes[0].at("frames").at(0).at("function"), "slurm_xfree");
  EXPECT_THAT(text_at(crashes[0].at("frames").at(1), "file"), HasSubstr("fault_plugin.cpp"));
  EXPECT_THAT(show(1, "").out, HasSubstr("SIGSEGV writing 0x60 on n[1-2]"));
}

TEST_F(Crashes, FramesAgreeWithBinutilsAndNoNameIsGuessed) {
  start(1);
  launch("FAULT=xfree@task_exit srun true");
  wait_for_events(1, "crash.stack", 1);
  const Json frames = show(1).json().at("crashes").at(0).at("frames");

  std::size_t unnamed = 0;
  for (const Json& frame : frames) {
    const auto path = text_at(frame, "path");
    EXPECT_EQ(must(shell(format("readelf -n {} | awk '/Build ID/ {{ print $3 }}'", path))),
              text_at(frame, "build_id"));
    if (!contains(path, "slurm") || contains(path, "fault_plugin")) continue;
    // Debian's Slurm is stripped: only an exported function that spans the address may name it.
    const auto address = *address_at(frame, "offset") - (&frame == &frames[0] ? 0 : 1);
    const auto symbols = must(shell("nm --dynamic --defined-only --print-size " + path));
    Texts spanning;
    for (const auto line : split(symbols, '\n')) {
      const auto fields = words(line);
      if (fields.size() == 4 && address - *parse_integer<std::uint64_t>(fields[0], 16) <
                                    *parse_integer<std::uint64_t>(fields[1], 16)) {
        spanning.emplace_back(fields[3]);
      }
    }
    if (spanning.empty()) {
      spanning.emplace_back("");
      ++unnamed;
    }
    EXPECT_THAT(spanning, Contains(text_at(frame, "function"))) << to_line(frame);
  }
  EXPECT_GT(unnamed, 0U);
}

TEST_F(Crashes, AreCaughtInAHookThatRunsAsTheUser) {
  SKIP_UNLESS_ROOT();
  start(1);
  start_recorder("n1");
  must(run(format("FAULT=null@user_init sbatch --uid {} -o /dev/null --wrap true", kNobody)));
  EXPECT_EQ(WTERMSIG(wait_status_of_slurmstepd(slurmstepd_of(1))), SIGSEGV);
  const Json summary = show(1).json();
  EXPECT_EQ(summary.at("uid"), kNobody);
  const Json& crash = summary.at("crashes").at(0);
  EXPECT_EQ(crash.at("phase"), "user_init");
  EXPECT_THAT(each(crash.at("frames"), "function"), Contains("slurm_spank_user_init"));
  EXPECT_THAT(crash.at("other_threads"), Not(IsEmpty()));
}

TEST_F(Crashes, AStoppedRecorderDoesNotHoldSlurmstepd) {
  start(1);
  kill(start_recorder("n1").pid(), SIGSTOP);
  launch("FAULT=null@task_exit srun true");
  EXPECT_EQ(WTERMSIG(wait_status_of_slurmstepd(slurmstepd_of(1))), SIGSEGV);
  EXPECT_THAT(show(1, "").out, HasSubstr("write_to_null"));
}

TEST_F(Crashes, OfAForkedTaskAreNotSlurmstepds) {
  start(1);
  run("FAULT=null@task_init srun true");
  wait_for_events(1, "step.end", 1);
  EXPECT_THAT(events(1, "crash"), IsEmpty());
  EXPECT_EQ(events(1, "task.exit").at(0).at("status").get<int>() & 0x7f, SIGSEGV);
}

TEST_F(Crashes, AKilledSlurmstepdHasVanishedAndARunningOneHasNot) {
  start(1);
  launch("srun sleep 600");
  wait_for_events(1, "task.start", 1);
  EXPECT_EQ(show(1).json().at("state"), "running");

  kill(slurmstepd_of(1), SIGKILL);
  wait_status_of_slurmstepd(slurmstepd_of(1));
  EXPECT_THAT(judged(show(1).json()), ElementsAre("slurm.stepd_vanished fail slurm"));
  EXPECT_THAT(show(1, "").out, HasSubstr("1 task of step 0 had no exit recorded"));
}

}  // namespace
}  // namespace stepmortem::test
