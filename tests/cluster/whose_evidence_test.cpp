// Evidence belongs to one cluster, one job and one owner.
#include "tests/cluster/site_test.h"

namespace stepmortem::test {
namespace {

constexpr const char* kGpuFails =
    "echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered' >&2; exit 1";

class WhoseEvidence : public SiteTest {
 protected:
  static std::string after(const std::string& file) {
    return format("until [ -e {} ]; do sleep 0.05; done; ", file);
  }

  // Slurm then begins again with job 1.
  void start_cold() {
    const pid_t controller = std::stoi(files().read("slurmctld.pid"));
    must(run(format("kill -KILL {}", controller)));
    wait_until("the controller has gone", [&] { return !is_alive(controller); });
    launch("rm state/job_state*; exec slurmctld -D -c");
    // slurmd refuses a job whose id it has lately ended.
    const pid_t slurmd = std::stoi(files().read("n1.pid"));
    must(run(format("kill -KILL {}", slurmd)));
    wait_until("slurmd has gone", [&] { return !is_alive(slurmd); });
    launch(format("exec slurmd -D -c -N n1 -d {}", built("daemons/usr/sbin/slurmstepd")));
    wait_until("n1 is back", [&] { return run("sinfo -h -n n1 -o %t").out == "idle\n"; });
  }
};

TEST_F(WhoseEvidence, OutputThatTwoJobsShareBlamesNoNode) {
  start_recorded(2);
  job = submit("-w n1 -o out --open-mode=append", after("go") + "exit 1");
  wait_for_events(job, "task.start", 1);
  const int beside = submit("-w n2 -o ./out --open-mode=append", kGpuFails);
  summary_of(beside);
  release();
  EXPECT_EQ(told(summary_of(job)),
            "unknown task.failed: the batch script exited with status 1 on n1; its output has "
            "errors (gpu.fault), but is shared with job 2");
  EXPECT_THAT(told(summary_of(beside)), StartsWith("unknown"));

  // One after the other, or each in a file of its own, they share nothing.
  EXPECT_THAT(told(summary_of(submit("-w n2 -o out --open-mode=append", kGpuFails))),
              StartsWith("node gpu.fault"));
  EXPECT_THAT(told(summary_of(submit("-w n2 -o out --open-mode=append", "exit 1"))),
              StartsWith("application"));
  submit("-w n1 -o other", "sleep 600");
  EXPECT_THAT(told(summary_of(submit("-w n2 -o mine", kGpuFails))), StartsWith("node gpu.fault"));
}

TEST_F(WhoseEvidence, OutputIsSharedByWhateverWayItsNameComesAbout) {
  start_recorded(2);
  must(run("ln -s home alias; touch home/both; chmod 666 home/both"));
  const std::tuple<const char*, int, const char*> pairs[] = {
      {"-a 1 -o task.%a", kAnn, "-a 1 -o task.%a"},
      {"-o log", kAnn, "-o ../alias/log"},
      {"-o %u.log", kAnn, "-o daemon.log"},
      {"-o both", kBob, "-o both"}};
  for (const auto& [own, user, others] : pairs) {
    files().remove("go");
    job = submit_as(kAnn, format("-w n1 --open-mode=append {}", own), after("../go") + "exit 1");
    wait_for_events(job, "task.start", 1);
    summary_of(submit_as(user, format("-w n2 --open-mode=append {}", others), kGpuFails));
    release();
    EXPECT_THAT(told(summary_of(job)), StartsWith("unknown")) << own;
  }
  EXPECT_THAT(told(summary_of(submit_as(kAnn, "-a 100 -o alone", kGpuFails))),
              StartsWith("node gpu.fault"));
}

// The recorder turns to slurmdbd only for a job that has run for a minute.
TEST_F(WhoseEvidence, OutputIsSharedWithAJobThatTheControllerHasForgotten) {
  add_accounting();
  start_recorded(1, "MinJobAge=2");
  const auto script =
      format("if [ $SLURM_JOB_ID = 2 ]; then {}; fi; sleep 60; {}exit 1", kGpuFails, after("go"));
  job = submit("-o out --open-mode=append", script);
  wait_for_events(job, "task.start", 1);
  submit("-o out --open-mode=append", script);
  const int apart = submit("-o other", format("sleep 60; {}{}", after("go"), kGpuFails));
  wait_until("job 2 is forgotten", [&] { return run("scontrol show job 2").status != 0; });
  release();
  EXPECT_THAT(told(summary_of(job)),
              AllOf(StartsWith("unknown"), testing::EndsWith("is shared with job 2")));
  EXPECT_THAT(told(summary_of(apart)), StartsWith("node gpu.fault"));
}

TEST_F(WhoseEvidence, AnArraysTasksGetEachOthersErrorsUnderNoPattern) {
  start_recorded(1);
  int first = 1;
  for (const std::string pattern : {"out.%A", "out.%a", "out.%A_%a"}) {
    files().remove("raised");
    submit("--array 7-8 -o " + pattern,
           "if [ $SLURM_ARRAY_TASK_ID = 7 ]; then echo 'KeyError: 7'; touch raised; fi; " +
               after("raised") + "exit 1");
    EXPECT_THAT(told(summary_of(first)), StartsWith("application task.failed")) << pattern;
    EXPECT_EQ(contains(told(summary_of(first + 1)), "KeyError"), pattern != "out.%A") << pattern;
    first += 2;
  }
}

TEST_F(WhoseEvidence, TwoClustersShareAnArchiveAndBothReadWhatWasThereBefore) {
  use_archive();
  start_recorded(1);
  must(run("srun true; srun true"));
  wait_until_archived(submit("-o out.%j", "exit 9"));
  must(run("rm -f archive/cluster; touch -d '1 minute ago' archive/jobs/0/0/3/*/*"));
  must(run_health_check("n1"));
  wait_until_archived(submit("-o out.%j", "exit 4"));

  SlurmCluster other;
  other.configure("ArchiveDir=" + files().path("archive"));
  other.sysfs("n1").add_infiniband_port("mlx5_0");
  other.start(1, "ClusterName=Other\nFirstJobId=4");
  const auto there = [&](const std::string& command) {
    return other.run("stepmortem --node login " + command).out;
  };
  EXPECT_THAT(there("show 4"), Not(HasSubstr("status 4")));
  other.start_recorder("n1");
  other.configure("DrainAfter=0");
  must(other.run_health_check("n1"));
  other.sysfs("n1").set_link("mlx5_0", false);
  other.summary_of(other.submit("-o out.%j", "exit 5"));
  must(other.run_health_check("n1"));
  wait_until("the other's events are there", [&] {
    return contains(there("fleet"), "1 fail") &&
           contains(there("show 4"), "Cause: the batch script exited with status 5");
  });

  EXPECT_THAT(there("show 4"), Not(testing::ContainsRegex("status 4|earlier job")));
  EXPECT_THAT(there("list"), AllOf(HasSubstr("status 9"), Not(HasSubstr("status 4"))));
  EXPECT_THAT(must(on_login("list")),
              AllOf(HasSubstr("status 9"), HasSubstr("status 4"), Not(HasSubstr("status 5"))));
  EXPECT_THAT(must(on_login("fleet")), StartsWith("1 node: 1 ok"));

  files().write(
      "workstation.conf",
      format(
          "ArchiveDir={0}/archive\nSpoolDir={0}/none\nSlurmConf={0}/none\nSlurmBinDir={0}/none\n",
          files().path()));
  EXPECT_THAT(on_login("list --config workstation.conf").err,
              HasSubstr("set SlurmConf or ClusterName"));
  files().append("workstation.conf", "ClusterName=other\n");
  EXPECT_THAT(must(on_login("list --config workstation.conf")), HasSubstr("status 5"));
}

TEST_F(WhoseEvidence, AfterAColdStartANewJobDoesNotGetTheVerdictOfAnOldOne) {
  use_archive();
  add_accounting();
  start_recorded(1);
  wait_until_archived(submit_as(kAnn, "", "exit 3"));
  const auto accounted = [&](const char* state) {
    wait_until("slurmdbd has it",
               [&] { return contains(run("sacct -XnP -j 1 -o State").out, state); });
  };
  accounted("FAILED");
  const auto failed = wall_time();
  // The recorder would archive the new job too, since it shares the old one's folder.
  kill(recorder("n1"), SIGTERM);
  wait_until("the recorder has ended", [&] { return !is_alive(recorder("n1")); });
  start_cold();
  wait_until("a second has passed", [&] { return wall_time() > failed + 1s; });
  ASSERT_EQ(submit_as(kAnn, "", "true"), 1);
  accounted("COMPLETED");
  const Ran shown = on_login("show 1");
  EXPECT_THAT(shown.out, AllOf(HasSubstr("the job completed"), Not(HasSubstr("status 3")),
                               HasSubstr("An earlier job had this id")));
  EXPECT_EQ(must(on_login("annotate")), "Wrote 0 comments.");
  EXPECT_THAT(must(on_login("show 1 --before now")), HasSubstr("status 3"));
}

TEST_F(WhoseEvidence, AStepWhoseOwnerIsUnknownIsShownToNoUser) {
  use_archive();
  configure("NodeName=login UserQueries=yes");
  start_recorded(1);
  start_recorder("login");
  wait_until_archived(submit_as(kBob, "", "srun true; echo 'KeyError: 7'; exit 1"));
  EXPECT_THAT(must(on_login("show 1", kBob)), HasSubstr("KeyError"));
  // Step 0 now stands for a job of Ann's that has the same id.
  must(run(format(
      R"(cd archive/jobs/0/0/1; sed -i 1d */*.batch.plugin-*; sed -i 's/"uid":{}/"uid":{}/' */*.0.plugin-*)",
      kBob, kAnn)));
  const Ran anns = on_login("show 1 --json", kAnn);
  EXPECT_EQ(anns.status, 0);
  EXPECT_THAT(anns.out, AllOf(Not(HasSubstr("KeyError")), HasSubstr("could not be read")));
}

TEST_F(WhoseEvidence, AFailureAfterARequeueNamesTheRequeueAndNoNodeOfTheRunBefore) {
  start_recorded(3);
  job = submit("-o out -N2", "mkdir results || exit 1; srun sleep 600");
  wait_for_events(job, "task.start", 3);
  must(run("scontrol update NodeName=n2 State=DRAIN Reason=test; scontrol requeue 1"));
  hurry_requeued_job(job);
  summary_of(job);
  files().remove("spool.n2/jobs");
  EXPECT_THAT(told(show(job).json()), AllOf(StartsWith("application"),
                                            HasSubstr("had been requeued"), Not(HasSubstr("n2"))));
}

}  // namespace
}  // namespace stepmortem::test
