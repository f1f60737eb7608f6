// Finds and summarizes many jobs, for `list` and `top`.
#pragma once

#include "cli/sources/job_filter.h"
#include "common/config/config.h"

namespace stepmortem {

// Without --starttime, the archive is searched this far back.
constexpr std::chrono::hours kDefaultSearchSpan{7 * 24};

// Calls `take` for each job in the archive or the spool that the filter accepts, in order of id. It
// prints an error for whatever cannot be read, goes on, and returns the last such error.
Result<void> search_jobs(const Config& config, const JobFilter& filter,
                         const std::function<void(const Summary&)>& take);

// Does the same for the tasks of one array, however old they are.
Result<void> search_array(const Config& config, std::uint32_t array,
                          std::optional<std::int64_t> owner,
                          const std::function<void(const Summary&)>& take);

}  // namespace stepmortem
