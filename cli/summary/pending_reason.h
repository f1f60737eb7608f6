// Puts Slurm's reason for not starting a job into plain words.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

struct PendingReason {
  std::string why;  // For example, "jobs of higher priority are ahead of it (Priority)".
  std::string next;
};

// `reason` is as squeue prints it.
PendingReason explain_pending(std::string_view reason, const std::string& job);

}  // namespace stepmortem
