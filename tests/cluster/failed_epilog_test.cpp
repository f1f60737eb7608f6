// Slurm's own drain for a failed Epilog does nothing on a node that we hold drained.
#include "tests/cluster/drain_test.h"

namespace stepmortem::test {
namespace {

class EpilogUnderOurDrain : public DrainTest {
 protected:
  // The job ends, and the link comes back, while the node is drained.
  void end_job_with_epilog(const std::string& epilog) {
    start_healthy(
        format("Epilog={}\nTaskEpilog=/bin/false", files().write_script("epilog", epilog)));
    const int job = submit("-o out", "until [ -e go ]; do sleep 0.05; done");
    wait_for_events(job, "task.start", 1);
    must(check_with_link(false));
    files().write("go", "");
    wait_for_job_to_end(job);
    ASSERT_THAT(reason_of("n1"), StartsWith("mlx5_0:1 down"));
  }
};

TEST_F(EpilogUnderOurDrain, ThatFailsKeepsTheNodeOutUntilAnAdminResumesIt) {
  end_job_with_epilog("exit 1");
  must(run("gzip < n1.log > n1.log.1.gz; : > n1.log"));
  for (int round = 0; round < 2; ++round) must(check_with_link(true));
  EXPECT_THAT(reason_of("n1"), AllOf(StartsWith("Epilog error"), Not(HasSubstr("[stepmortem"))));

  update("State=RESUME");
  const auto resumed = wall_time();
  wait_until("the failure is in the past", [&] { return wall_time() > resumed + 1s; });
  wait_until("it is drained anew", [&] { return must(check_with_link(false)), is_drained("n1"); });
  wait_until("it is back", [&] { return must(check_with_link(true)), !is_drained("n1"); });
}

TEST_F(EpilogUnderOurDrain, ThatSucceedsChangesNothing) {
  end_job_with_epilog("exit 0");
  must(check_with_link(true));
  EXPECT_FALSE(is_drained("n1"));
}

}  // namespace
}  // namespace stepmortem::test
