#pragma once

#include <unistd.h>

#include "common/base/files.h"
#include "tests/support/matchers.h"
#include "tests/support/slurm_cluster.h"

// CI runs as root, and fails on a skipped test.
#define SKIP_UNLESS_ROOT() \
  if (geteuid() != 0) GTEST_SKIP() << "acting as another user needs root"

namespace stepmortem::test {

constexpr int kNobody = 65534;

// Job ids start at 1 in each test.
class ClusterTest : public testing::Test, protected SlurmCluster {
 protected:
  // srun may never return once a slurmstepd is dead, so this returns while it runs.
  void launch(const std::string& command) { launched_.push_back(run_in_background(command)); }

  int slurmstepd_of(int job) const { return wait_for_events(job, "step.start", 1)[0].at("pid"); }

 private:
  std::vector<std::unique_ptr<Background>> launched_;
};

}  // namespace stepmortem::test
