#include "healthcheck/slurm/starting_job.h"

#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

TEST(StartingJobs, AreRequeuedOnlyWhileTheyStartOnThisNode) {
  const StartingJob job{"42", "RUNNING", "cn[1-4]", true, 2, 100h, true};
  EXPECT_EQ(why_job_must_run(job, "cn2", 100h + 1min), "");
  EXPECT_EQ(why_job_must_run(job, "cn5", 100h + 1min), "it has moved to other nodes");
  EXPECT_THAT(why_job_must_run(job, "cn2", 103h), StartsWith("it has already run for 3"));
  EXPECT_THAT(why_job_must_run({"42", "RUNNING", "cn[1-4]", true, 0, 100h}, "cn2", 100h),
              HasSubstr("may have begun"));
}

}  // namespace
}  // namespace stepmortem::test
