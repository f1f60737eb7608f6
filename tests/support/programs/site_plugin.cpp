// A site's own SPANK plugin. It adds a line for each of its hooks to the file that is its argument,
// and fails the Prolog of a job that Slurm has not allocated.
#include <cstdint>
#include <fstream>

#include "spank/spank.h"

SPANK_PLUGIN(site, 1)

namespace {

int log_hook(spank_t spank, const char* hook, const char* path) {
  constexpr std::uint32_t kLastRealId = 0x3ffffff;
  std::uint32_t job = 0;
  spank_get_item(spank, S_JOB_ID, &job);
  std::ofstream(path, std::ios::app) << "spank " << hook << ' ' << job << '\n';
  return job <= kLastRealId ? 0 : -1;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int slurm_spank_job_prolog(spank_t spank, int /*count*/, char** arguments) {
  return log_hook(spank, "job_prolog", arguments[0]);
}

int slurm_spank_task_post_fork(spank_t spank, int /*count*/, char** arguments) {
  return log_hook(spank, "task_post_fork", arguments[0]);
}

int slurm_spank_job_epilog(spank_t spank, int /*count*/, char** arguments) {
  return log_hook(spank, "job_epilog", arguments[0]);
}
}
#pragma GCC visibility pop
