// The ends of a job that a private Slurm cannot bring about quickly, and the names of output files.
#include "cli/summary/without_record.h"

#include "cli/sources/sbatch_options.h"
#include "cli/summary/pending_reason.h"
#include "common/events/output_pattern.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace stepmortem::test {
namespace {

SlurmJob accounted_job(const char* state, int wait_status = 0) {
  SlurmJob job;
  job.id = 42;
  job.state_name = state;
  job.nodes = job.batch_host = "cn1";
  job.is_batch = true;
  job.start_seconds = 1000;
  job.end_seconds = 2000;
  job.wait_status = wait_status;
  return job;
}

// The archive vouches for each of these jobs, so that only the job itself can withhold the blame.
std::string told_by_slurm(const SlurmJob& job) {
  const Verdict verdict = summarize_from_slurm(job, {}, {"", false, true, 3000s}).verdict;
  return format("{}: {}. {}", name_of(verdict.blame), verdict.summary, verdict.next);
}

TEST(WithoutRecord, AJobThatRanGetsItsAnswerAndNoBlame) {
  EXPECT_THAT(told_by_slurm(accounted_job("TIMEOUT")),
              AllOf(StartsWith("unknown: the job reached its time limit"), HasSubstr("--time")));
  EXPECT_THAT(told_by_slurm(accounted_job("OUT_OF_MEMORY", 125)),
              StartsWith("unknown: the job ran out of memory on cn1. Ask for more memory"));
  EXPECT_THAT(told_by_slurm(accounted_job("FAILED", 3 << 8)),
              StartsWith("unknown: the batch script exited with status 3"));
  EXPECT_THAT(told_by_slurm(accounted_job("FAILED", 11)),
              AllOf(StartsWith("unknown: "), HasSubstr("SIGSEGV")));
  EXPECT_THAT(told_by_slurm(accounted_job("BOOT_FAIL")), StartsWith("unknown: Slurm says"));
}

TEST(WithoutRecord, AScriptThatExitsWithZeroDoesNotHideAStepThatRanOutOfMemory) {
  SlurmJob job = accounted_job("COMPLETED");
  job.steps = {{"batch", "batch", "cn1", SlurmState::kCompleted, 0, 2000s},
               {"0", "solver", "cn1", SlurmState::kCompleted, 0, 2000s}};
  EXPECT_EQ(told_by_slurm(job), "none: the job completed. ");
  job.steps[1].state = SlurmState::kOutOfMemory;
  EXPECT_THAT(told_by_slurm(job), StartsWith("unknown: step 0 (solver) ran out of memory"));
}

TEST(WithoutRecord, APendingJobIsNobodysFaultUnlessItHasRunBefore) {
  SlurmJob job = accounted_job("PENDING");
  job.reason_name = "Priority";
  EXPECT_THAT(told_by_slurm(job), StartsWith("none: the job is pending: jobs of higher priority"));
  job.has_run_before = true;
  EXPECT_THAT(told_by_slurm(job), AllOf(StartsWith("unknown: "), HasSubstr("was requeued")));
  EXPECT_THAT(explain_pending("QOSMaxWallDurationPerJobLimit", "42").why, HasSubstr("one job"));
  EXPECT_THAT(explain_pending("QOSMaxJobsPerUserLimit", "42").why, HasSubstr("running jobs"));
  EXPECT_THAT(explain_pending("Novel", "42").why, HasSubstr("\"Novel\""));
}

TEST(OutputPattern, IsFilledInAsSlurmDoes) {
  const PatternValues values = {{'j', "42"}, {'A', "40"}, {'x', "fit"}, {'Z', "/home/ann"}};
  EXPECT_EQ(fill_in_pattern("../%4x-%4j.%%j.%q%", values).path, "/home/fit-0042.%j.%q%");
  EXPECT_FALSE(fill_in_pattern("%%j", values).is_of_one_job(false));
  EXPECT_TRUE(fill_in_pattern("/%A", values).is_of_one_job(false));
  EXPECT_FALSE(fill_in_pattern("/%A", values).is_of_one_job(true));
}

TEST(SbatchOptions, ComeFromTheCommandLineAndThenFromTheScript) {
  const Scratch files;
  files.write("job",
              "#!/bin/sh\n#SBATCH --output=\"a\" # -o b\n#SBATCH -e c\ntrue\n#SBATCH -o d\n");
  const auto found = [&](const char* line) {
    const auto options = find_output_options(line, files.path());
    return options.output + "," + options.error;
  };
  EXPECT_EQ(found("sbatch -N 2 job -o result"), "a,c");
  EXPECT_EQ(found("sbatch -oe --err f job"), "e,f");
  EXPECT_EQ(found("sbatch --exclusive --overcommit --wrap cc -o program"), ",");
  EXPECT_EQ(found(""), ",");
}

}  // namespace
}  // namespace stepmortem::test
