// What the plugin records of steps, as the command shows it.
#include <sys/utsname.h>

#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

using Steps = ClusterTest;

TEST_F(Steps, RecordsEachTaskWithItsPidAndExitStatus) {
  start(2);
  run("srun -N2 -n4 sh -c 'echo $$ > pid.$SLURM_PROCID; exit $((SLURM_PROCID == 2 ? 7 : 0))'");
  wait_for_events(1, "step.end", 2);

  const Json summary = show(1).json();
  const Json& step = summary.at("steps").at(0);
  EXPECT_EQ(step.at("program"), "sh");
  EXPECT_EQ(step.at("uid"), getuid());
  EXPECT_EQ(step.at("nodes"), "n[1-2]");
  EXPECT_LT(step.at("start_us"), step.at("end_us"));
  ASSERT_EQ(step.at("tasks").size(), 4U);
  for (const Json& task : step.at("tasks")) {
    const int rank = task.at("rank");
    EXPECT_EQ(task.at("pid"), std::stoi(files().read(format("pid.{}", rank))));
    EXPECT_EQ(task.at("exit_code"), rank == 2 ? 7 : 0);
  }
  EXPECT_EQ(summary.at("verdict").at("blame"), "application");
  EXPECT_THAT(texts_at(summary, "notes"), Contains(HasSubstr("No recorder watched the job")));
  EXPECT_THAT(show(1, "").out, HasSubstr("rank 2 of step 0 exited with status 7"));

  utsname system{};
  uname(&system);
  EXPECT_EQ(step.at("per_node").at(0).at("kernel"), system.release);
  EXPECT_THAT(must(run("srun --version")), HasSubstr(text_at(step.at("per_node").at(0), "slurm")));
}

TEST_F(Steps, RecordsTheLimitsThatTheTaskHad) {
  start(1);
  for (const std::string option : {"", "--propagate=NONE"}) {
    const auto output = must(run(format("ulimit -S -l 40 -c 12; srun {} bash -c {}", option,
                                        quote("echo $SLURM_JOB_ID $(ulimit -l) $(ulimit -c)"))));
    const auto seen = words(output);
    const Json limits = events(std::stoi(output), "step.launch").at(0).at("limits");
    const auto in_bytes = [](std::string_view blocks) {
      const auto count = parse_integer<std::int64_t>(blocks);
      return count ? Json(*count * 1024) : Json(blocks);
    };
    EXPECT_EQ(limits.at("memlock"), in_bytes(seen.at(1))) << option;
    EXPECT_EQ(limits.at("core"), in_bytes(seen.at(2))) << option;
  }
}

TEST_F(Steps, TakesOnlyFabricVariablesFromTheJob) {
  start(1);
  must(run("UCX_TLS=rc,sm NCCL_AUTH_TOKEN=hidden1 PROJECT=hidden2 srun echo hidden3"));
  Json environment = events(1, "step.start").at(0).at("environment");
  // Newer releases of Slurm set these themselves.
  for (const char* name : {"I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
                           "OMPI_MCA_plm_slurm_args"})
    environment.erase(name);
  EXPECT_EQ(environment, Json({{"UCX_TLS", "rc,sm"}}));
  EXPECT_THAT(must(run("stepmortem export --node n1 1")), Not(HasSubstr("hidden")));
}

TEST_F(Steps, RecordsBatchExternAndSrunSteps) {
  start(1, "PrologFlags=Alloc,Contain");
  const int job = submit("", "srun true; srun true");
  wait_for_events(job, "step.end", 4);
  const Json summary = show(job).json();
  EXPECT_THAT(each(summary.at("steps"), "step"),
              testing::UnorderedElementsAre("extern", "batch", "0", "1"));
  EXPECT_THAT(each(summary.at("steps"), "state"), testing::Each("completed"));
  EXPECT_EQ(summary.at("verdict").at("blame"), "none");
}

TEST_F(Steps, NamesTheTasksOfAnArray) {
  start(1);
  const int array = submit("--array=7,9", "echo $SLURM_JOB_ID > id.$SLURM_ARRAY_TASK_ID");
  wait_for_job_to_end(array);
  for (const int index : {7, 9}) {
    const int job = std::stoi(files().read(format("id.{}", index)));
    EXPECT_EQ(show(job).json().at("alias"), format("{}_{}", array, index));
  }
}

TEST_F(Steps, NamesTheComponentsOfAHeterogeneousJob) {
  start(2);
  must(run("srun -N1 true : -N1 true"));
  EXPECT_EQ(show(1).json().at("alias"), "1+0");
  EXPECT_EQ(show(2).json().at("alias"), "1+1");
}

TEST_F(Steps, NamesTheComponentsOfAHeterogeneousBatchJob) {
  start(2);
  submit("-N1 : -N1", "srun --het-group=1 true");
  wait_for_events(2, "step.end", 1);
  EXPECT_EQ(show(1).json().at("alias"), "1+0");
  EXPECT_EQ(show(2).json().at("alias"), "1+1");
}

TEST_F(Steps, AJobsEnvironmentDoesNotGiveItAnotherJobsName) {
  start(2);
  must(run("srun -N1 true : -N1 true"));
  int job = 2;
  for (const char* variables :
       {"SLURM_JOB_ID_HET_GROUP_0=1 SLURM_JOB_ID_HET_GROUP_1=3",
        "SLURM_HET_SIZE=2 SLURM_JOB_ID_HET_GROUP_0=1 SLURM_JOB_ID_HET_GROUP_1=4",
        "SLURM_JOB_ID_PACK_GROUP_0=4 SLURM_JOB_ID_PACK_GROUP_1=5",
        "SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=0 SLURM_JOB_USER=somebody"}) {
    must(run(format("{} sbatch --wrap true", variables)));
    wait_for_events(++job, "step.end", 1);
    const Json summary = show(job).json();
    EXPECT_EQ(text_at(summary, "alias"), "") << variables;
    EXPECT_NE(text_at(summary, "user"), "somebody");
  }
  must(run("SLURM_JOB_USER=somebody srun true"));
  EXPECT_EQ(show(++job).json().at("user"), must(run("id -un")));
}

TEST_F(Steps, AJobDoesNotTakeTheRestartCountOfTheOneThatSubmittedIt) {
  start(1);
  must(run("SLURM_RESTART_COUNT=3 sbatch -o out --wrap 'srun printenv SLURM_RESTART_COUNT'"));
  wait_for_events(1, "step.end", 2);
  const Json steps = show(1).json().at("steps");
  ASSERT_EQ(steps.size(), 2U);
  for (const Json& step : steps) EXPECT_EQ(step.at("restart"), 0);
  EXPECT_EQ(files().read("out"), "3\n");
}

TEST_F(Steps, KeepsTheRunsOfARequeuedJobApart) {
  start(1, "PrologFlags=Alloc,Contain");
  const int job =
      submit("--requeue", "[ -e again ] && exec srun true; touch again; srun sleep 600");
  wait_for_events(job, "task.start", 2);
  must(run(format("scontrol requeue {}", job)));
  wait_for_events(job, "step.end", 3);
  hurry_requeued_job(job);
  wait_for_events(job, "step.end", 6);

  const Json summary = show(job).json();
  Texts runs;
  for (const Json& step : summary.at("steps")) {
    runs.push_back(format("{}:{}", *int_at(step, "restart"), text_at(step, "step")));
  }
  EXPECT_THAT(runs, testing::UnorderedElementsAre("0:extern", "0:batch", "0:0", "1:extern",
                                                  "1:batch", "1:0"));
  EXPECT_EQ(summary.at("verdict").at("blame"), "none");
}

TEST_F(Steps, CopiesTheHealthChecksSnapshotWhenNoRecorderRuns) {
  sysfs("n1").add_infiniband_port("mlx5_0");
  start(1);
  must(run_health_check("n1"));
  must(run("srun true"));
  EXPECT_THAT(show(1, "--full").out, HasSubstr("mlx5_0:1 ACTIVE at 200 Gb/s"));
  EXPECT_EQ(events(1, "fabric").at(0).at("at"), "before");
}

TEST_F(Steps, ListsTroubledJobsAndRefusesUnknownOnes) {
  start(1);
  run("srun true; srun false");
  wait_for_events(2, "step.end", 1);
  const Json troubled = run("stepmortem list --node n1 --json").json().at("jobs");
  ASSERT_EQ(troubled.size(), 1U);
  EXPECT_EQ(troubled[0].at("job"), 2);
  EXPECT_EQ(run("stepmortem list --node n1 --all --json").json().at("jobs").size(), 2U);
  EXPECT_THAT(must(run("stepmortem show --node n1 2")), HasSubstr("exited with status 1"));

  for (const std::string command : {"show", "export"}) {
    const Ran unknown = run(format("stepmortem {} --node n1 99", command));
    EXPECT_EQ(unknown.status, 1);
    EXPECT_THAT(unknown.err, HasSubstr("no record of job 99"));
  }
}

}  // namespace
}  // namespace stepmortem::test
