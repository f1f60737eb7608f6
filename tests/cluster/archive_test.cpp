#include <fcntl.h>

#include <csignal>

#include "common/base/checksum.h"
#include "tests/cluster/recorded_test.h"
#include "tests/support/private_mounts.h"

namespace stepmortem::test {
namespace {

class Archive : public RecordedTest {
 protected:
  Archive() { configure("ArchiveDir=" + files().path("shared/archive")); }

  // Runs the command as on a machine that has no spool.
  Ran elsewhere(const std::string& arguments) {
    return run(format("stepmortem {} --node login", arguments));
  }
  std::string archived() {
    return run("find shared/archive/jobs -name '*.jsonl' -exec cat {} + | sort").out;
  }
  void wait_until_archived(const std::string& node, int job) {
    summary_of(job);
    wait_until("the job is archived", [&] {
      return must(run(format("find spool.{}/jobs/{} -type f ! -perm -u+x", node, job))).empty();
    });
  }
};

TEST_F(Archive, HasAllOfATroubledNodeAndOneLineOfACleanOneSoSilenceShows) {
  start_recorded(3);
  kill(recorder("n3"), SIGSTOP);
  run("srun -N3 --stepmortem=quiet sh -c '[ $SLURM_PROCID != 1 ] || exec crasher'");
  Json summary;
  wait_until("two nodes have reported", [&] {
    summary = parse_object(elsewhere("show 1 --json").out);
    return text_at(summary, "clean_nodes") == "n1" && !summary.value("crashes", Json()).empty();
  });
  EXPECT_EQ(summary.at("silent_nodes"), "n3");
  EXPECT_EQ(summary.at("verdict").at("blame"), "application");
  EXPECT_THAT(must(elsewhere("show 1")), HasSubstr("Nothing arrived from n3."));
  EXPECT_EQ(must(run("cat shared/archive/jobs/0/0/1/*/n1.* | wc -l")), "1");

  kill(recorder("n3"), SIGCONT);
  wait_until("n3 has caught up",
             [&] { return elsewhere("show 1 --json").json().at("clean_nodes") == "n[1,3]"; });
  EXPECT_EQ(elsewhere("show 1 --json").json().at("silent_nodes"), "");
}

TEST_F(Archive, TakesNothingOfACleanJobOfOneNode) {
  start_recorded(1);
  must(run("srun true"));
  wait_until_archived("n1", 1);
  EXPECT_EQ(archived(), "");
}

// Whoever opens this file for writing waits in the kernel for as long as the lease lasts.
class LeasedFile {
 public:
  explicit LeasedFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    fcntl(file_.get(), F_SETSIG, SIGURG);  // Unlike SIGIO, it is ignored.
    EXPECT_EQ(fcntl(file_.get(), F_SETLEASE, F_RDLCK), 0) << path;
  }
  bool has_a_writer_waiting() const { return fcntl(file_.get(), F_GETLEASE) == F_UNLCK; }

 private:
  UniqueFd file_;
};

TEST_F(Archive, CatchesUpAfterAnOutageAndKillsWithNothingLostOrDoubled) {
  files().write("shared", "a file is in the way");
  start_recorded(1);
  run("for job in 1 2 3 4 5 6 7 8; do srun false; done");
  summary_of(8);
  const auto kill_recorder = [&] {
    const pid_t pid = recorder("n1");
    kill(pid, SIGKILL);
    wait_until("the recorder is dead", [&] { return !is_alive(pid); });
  };
  kill_recorder();
  files().remove("shared");

  // A job has two files. A lease on the unfinished copy of the second stops the recorder halfway.
  const auto folder_of_job = [](int job) {
    return format("shared/archive/jobs/0/0/{}/{}", job, checksum("n1") % 64);
  };
  std::map<int, LeasedFile> leases;
  for (int job = 1; job <= 8; ++job) {
    const auto name = must(run(format("cd spool.n1/jobs/{}; ls *.recorder-*", job)));
    leases.emplace(job,
                   files().write(format("{}/n1.{}.part", folder_of_job(job), name), "{\"torn"));
  }
  while (!leases.empty()) {
    start_recorder("n1");
    int job = 0;
    wait_until("the recorder is in the middle of a job", [&] {
      const auto* held =
          first_of(leases, [](auto& one) { return one.second.has_a_writer_waiting(); });
      if (held) job = held->first;
      return held != nullptr;
    });
    kill_recorder();
    EXPECT_THAT(must(run(format("ls {} | xargs", folder_of_job(job)))),
                testing::MatchesRegex(R"(n1\.0\.plugin-[^ ]*\.jsonl n1\.0\.recorder-[^ ]*\.part)"));
    leases.erase(job);
  }
  start_recorder("n1");
  for (int job = 1; job <= 8; ++job) wait_until_archived("n1", job);
  EXPECT_EQ(archived(),
            run("for job in {1..8}; do stepmortem export --node n1 $job; done | sort").out);
  EXPECT_EQ(must(run("find shared/archive -name '*.part'")), "");
  EXPECT_EQ(elsewhere("list --json").json().at("jobs").size(), 8U);
}

// The folder "server" stands for a shared file system. The parameter is its mount point.
class UnmountedArchive : public Archive, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    mounts_.emplace();
    must(run(format("mkdir -p server {}", GetParam())));
  }
  void mount_it() { mounts_->bind(files().path("server"), files().path(GetParam())); }
  void unmount_it() { mounts_->unmount_all(); }
  void wait_until_on_server(int job) {
    wait_until("the job is on the server", [&] {
      return run(format("find server -path '*/jobs/0/0/{}/*.jsonl' | wc -l", job)).out == "2\n";
    });
  }
  static void wait_for_complaint(const Background& recorder) {
    wait_until("the recorder complains",
               [&] { return contains(recorder.output(), "is not mounted"); });
  }

 private:
  std::optional<PrivateMounts> mounts_;
};

TEST_P(UnmountedArchive, IsWaitedForAlsoAcrossARestart) {
  mount_it();
  start(1);
  const Background& recorder = start_recorder("n1");
  run("srun false");
  wait_until_archived("n1", 1);
  // A sweep follows the first job, and looks at the mount only as it begins.
  wait_until("the sweep is over", [&] {
    return path_exists(files().path("shared/archive/sweeps")) &&
           run(format("pgrep -P {}", recorder.pid())).status != 0;
  });
  unmount_it();
  run("srun false");
  summary_of(2);
  wait_for_complaint(recorder);
  wait_for_complaint(start_recorder("n1"));
  EXPECT_EQ(must(run(format("ls {}; find spool.n1/jobs/2 -type f -perm -u+x", GetParam()))), "");
  mount_it();
  wait_until_on_server(2);
}

TEST_P(UnmountedArchive, ThatNothingToldOfGetsItsJobsOnceItIsMounted) {
  start_recorded(1);
  run("srun false");
  wait_until_archived("n1", 1);
  mount_it();
  wait_until_on_server(1);
}

INSTANTIATE_TEST_SUITE_P(At, UnmountedArchive, testing::Values("shared", "shared/archive"),
                         [](const auto& one) { return one.index == 0 ? "AParent" : "ArchiveDir"; });

TEST_F(Archive, ANodeThatNoRecorderWatchedIsNotTakenForClean) {
  start(2);
  start_recorder("n1");
  run("srun -N2 sh -c '[ $SLURM_PROCID = 1 ]'");
  wait_for_job_to_end(1);
  start_recorder("n2");
  wait_until("both have reported",
             [&] { return run("find shared/archive/jobs -name '*.jsonl' | wc -l").out == "3\n"; });
  const Json summary = elsewhere("show 1 --json").json();
  EXPECT_EQ(summary.at("verdict").at("blame"), "unknown");
  EXPECT_THAT(texts_at(summary, "notes"), Contains(HasSubstr("to its end on n2")));
}

TEST_F(Archive, IsWrittenAsArchiveUser) {
  SKIP_UNLESS_ROOT();
  must(run("mkdir -p shared/archive; chown nobody shared/archive"));
  configure("ArchiveUser=nobody");
  start_recorded(1);
  run("srun false");
  wait_until_archived("n1", 1);
  EXPECT_EQ(
      must(run("find shared/archive ! -user nobody; find shared/archive/* -perm /o=rwx ! -type l")),
      "");
  EXPECT_THAT(must(elsewhere("show 1")), HasSubstr("exited with status 1"));
}

TEST_F(Archive, IsRefusedIfOthersCouldRedirectIt) {
  must(run("mkdir -m 777 shared"));
  const Background& recorder = start_recorder("n1");
  start(1);
  run("srun false");
  wait_until("the recorder complains",
             [&] { return contains(recorder.output(), "shared: it is world-writable"); });
  EXPECT_EQ(must(run("ls shared")), "");
}

TEST_F(Archive, NamesAndSkipsADamagedOrForeignFile) {
  start_recorded(1);
  run("srun false");
  wait_until_archived("n1", 1);
  must(
      run("cd shared/archive/jobs/0/0/1; mkdir 99; echo '{\"form' > 99/torn.jsonl; echo hi > "
          "notes.txt; mkfifo 99/pipe.jsonl; echo '{\"format\":2}' > 99/new.jsonl"));
  const Json summary = elsewhere("show 1 --json").json();
  EXPECT_EQ(summary.at("verdict").at("blame"), "application");
  EXPECT_THAT(
      texts_at(summary, "notes"),
      testing::IsSupersetOf({HasSubstr("torn.jsonl"), HasSubstr("notes.txt"),
                             HasSubstr("pipe.jsonl"), HasSubstr("new.jsonl in a newer format")}));
}

TEST_F(Archive, JobsAreNamedAsSlurmPrintsThem) {
  start_recorded(2);
  const int array = submit("--array=6-7 -w n1 -o out", "srun false; exit $SLURM_ARRAY_TASK_ID");
  for (const int job : {array, array + 1}) wait_until_archived("n1", job);
  run("srun -w n1 true : -w n2 false");
  wait_until_archived("n2", 4);
  for (const char* node : {"n1", "login"}) {
    const auto shown = [&](const char* name) {
      return must(run(format("stepmortem show --node {} {}", node, name)));
    };
    EXPECT_THAT(shown("1_6"), HasSubstr("the batch script exited with status 6"));
    EXPECT_THAT(shown("1_7.batch"),
                testing::AllOf(HasSubstr("status 7"), Not(HasSubstr("of step 0"))));
    EXPECT_THAT(shown("2.0"), testing::AllOf(HasSubstr("of step 0"), Not(HasSubstr("batch"))));
    EXPECT_THAT(shown("3+1"), HasSubstr("status 1 on n2"));
  }
  EXPECT_THAT(elsewhere("show 1_8").err, HasSubstr("no record of job 1_8"));
  EXPECT_THAT(elsewhere("show 1.9").err, HasSubstr("no record of step 9"));
}

TEST_F(Archive, AndTheSpoolKeepToTheirLimitsAndDropCleanJobsFirst) {
  configure("ArchiveMaxSize=200K\nSpoolMaxSize=100K");
  start_recorded(2);
  run("srun -N2 false");
  wait_until_archived("n2", 1);
  must(run("for job in {1..25}; do srun -N2 true; done"));
  wait_until_archived("n1", 26);
  const auto kilobytes = [&](const char* path) {
    return std::stoi(run(format("du -sck {} | tail -1", path)).out);
  };
  wait_until("both are trimmed", [&] {
    return kilobytes("shared/archive/jobs/0/0/*") <= 200 && kilobytes("spool.n1/jobs/*") <= 100;
  });
  EXPECT_THAT(must(elsewhere("show 1")), HasSubstr("status 1"));
  EXPECT_THAT(must(run("stepmortem export --node n1 1")), HasSubstr("task.exit"));
}

TEST_F(Archive, AndTheSpoolOutliveANodeWhoseClockIsAYearAhead) {
  start_recorded(2);
  run("srun -N2 false");
  for (const char* node : {"n1", "n2"}) wait_until_archived(node, 1);
  wait_until("the first sweep is over",
             [&] { return run("rmdir shared/archive/sweeps/*").status == 0; });
  const pid_t first = recorder("n2");
  kill(first, SIGTERM);
  wait_until("it has gone", [&] { return !is_alive(first); });
  launch(
      "FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 exec faketime '+1 year' stepmortem-recorder "
      "--node n2");
  wait_until("it has swept", [&] { return !run("ls shared/archive/sweeps").out.empty(); });
  run("srun -w n2 false");
  wait_until("its job is listed",
             [&] { return elsewhere("list --json").json().at("jobs").size() == 2; });
  EXPECT_THAT(must(run("stepmortem export --node n2 1")), HasSubstr("task.exit"));
}

TEST_F(Archive, OneUsersFloodTakesOnlyTheirOwnJobsAndShowSaysWhatWasCut) {
  SKIP_UNLESS_ROOT();
  configure("ArchiveMaxSize=200K");
  const Background& log = start_recorder("n1");
  start(1);
  run(as(1) + "srun false");
  wait_until_archived("n1", 1);
  const int flood = submit("-o out.%j",
                           "for step in $(seq 25); do srun false; done; until [ -e go ]; do sleep "
                           "0.1; done; srun false");
  wait_until("the flood is cut", [&] { return contains(log.output(), "1 job of uid 0"); });
  EXPECT_THAT(log.output(), AllOf(HasSubstr("for ArchiveMaxSize: 2"), Not(HasSubstr("uid 1"))));
  release();
  wait_until_archived("n1", flood);
  EXPECT_THAT(must(elsewhere("show 1")), HasSubstr("status 1"));
  const Ran cut = elsewhere("show 2");
  EXPECT_THAT(cut.out + cut.err,
              AllOf(HasSubstr("was cut: "), Not(HasSubstr("Blame: application"))));
  // The node still has it all.
  EXPECT_THAT(must(elsewhere("show 2 --collect")),
              AllOf(HasSubstr("Blame: application"), Not(HasSubstr("was cut"))));
}

TEST_F(Archive, AndTheSpoolLoseWhatIsTooOld) {
  configure("ArchiveMaxAge=2d\nSpoolMaxAge=2d");
  start_recorded(1);
  run("srun false");
  wait_until_archived("n1", 1);
  must(
      run("touch -d '3 days ago' spool.n1/jobs/1/* shared/archive/jobs/0/0/1/*/*; "
          "cd shared/archive/index; mv * $(date -ud '3 days ago' +%F)"));
  wait_until("the first sweep is over",
             [&] { return run("rmdir shared/archive/sweeps/*").status == 0; });
  start_recorder("n1");
  run("srun false");
  wait_until_archived("n1", 2);
  wait_until("job 1 is gone", [&] {
    return parse_object(run("stepmortem show --node n1 1 --json").out).contains("no_record");
  });
  EXPECT_THAT(must(elsewhere("show 2")), HasSubstr("status 1"));
}

}  // namespace
}  // namespace stepmortem::test
