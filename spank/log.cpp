#include "spank/log.h"

#include <atomic>

#include "spank/spank.h"

namespace stepmortem {

void log_once(const char* problem) noexcept {
  static std::atomic<bool> logged{false};
  // This avoids slurm_error, which slurmstepd copies to the job's standard error.
  if (!logged.exchange(true)) slurm_info("stepmortem: %s", problem);
}

}  // namespace stepmortem
