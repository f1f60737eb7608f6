// Asks Slurm which jobs ended in a span of time, and how.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cli/sources/job_filter.h"
#include "common/config/config.h"
#include "common/events/slurm_state.h"

namespace stepmortem {

struct EndedJob {
  std::int64_t uid = 0;
  SlurmState state = SlurmState::kUnknown;
  Duration ended{};
  std::string nodes, name;
  std::optional<std::int64_t> array;
};

struct EndedJobs {
  // These completed, failed, lost a node or ran out of memory.
  std::map<std::uint32_t, EndedJob> jobs;
  // If this is set, the jobs are only those that the controller still remembers.
  std::string why_no_accounting;
};

// Of the filter, only the times apply.
EndedJobs ask_for_ended_jobs(const Config& config, const JobFilter& filter);

}  // namespace stepmortem
