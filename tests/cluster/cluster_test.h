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

// A script that exits with 1 on SIGTERM, and not before. Slurm signals its children first, so a
// plain `wait` could end it with 0.
inline std::string answering_sigterm(const std::string& start) {
  return format("trap 'exit 1' TERM; {}\nwhile :; do sleep 0.1 & wait $!; done", start);
}

// Job ids start at 1 in each test.
class ClusterTest : public testing::Test, protected SlurmCluster {
 protected:
  // srun may never return once a slurmstepd is dead, so this returns while it runs.
  void launch(const std::string& command) { launched_.push_back(run_in_background(command)); }

  // Mounts a folder through FUSE, with no cache, so that the mount hangs while the server is
  // stopped.
  std::unique_ptr<Background> serve_folder(const std::string& folder,
                                           const std::string& mount) const {
    auto server = run_in_background(
        format("exec bindfs -f -o attr_timeout=0,entry_timeout=0 {} {}", folder, mount));
    wait_until("it is mounted", [&] { return run("mountpoint -q " + mount).status == 0; });
    return server;
  }

  int slurmstepd_of(int job) const { return wait_for_events(job, "step.start", 1)[0].at("pid"); }

 private:
  std::vector<std::unique_ptr<Background>> launched_;
};

}  // namespace stepmortem::test
