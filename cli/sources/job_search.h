// Finds and summarizes many jobs, for `list` and `top`.
#pragma once

#include "cli/sources/job_filter.h"
#include "common/config/config.h"

namespace stepmortem {

// Without a start, the archive is searched this far back.
constexpr std::chrono::hours kDefaultSearchSpan{7 * 24};

// Passes on the jobs of the archive and the spool that the filter accepts, in order of id. What
// cannot be read is said on standard error, and the last such error is returned.
Result<void> search_jobs(const Config& config, const JobFilter& filter,
                         const std::function<void(const Summary&)>& take);

// The same for the tasks of one array, however old.
Result<void> search_array(const Config& config, std::uint32_t array,
                          std::optional<std::int64_t> owner,
                          const std::function<void(const Summary&)>& take);

}  // namespace stepmortem
