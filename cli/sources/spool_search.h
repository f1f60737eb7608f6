// Picks jobs from the spool without reading their events. The spool has no index, since the plugin
// would have to update it while a step starts. The files' names, times and first lines are used
// instead.
#pragma once

#include <cstdint>
#include <set>

#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

// Returns the id of the array task or heterogeneous component that `name` stands for, if it is
// here.
Result<std::optional<std::uint32_t>> find_alias_in_spool(const Config& config, const JobName& name);

// Returns the ids of the array's tasks.
std::set<std::uint32_t> find_array_in_spool(const Config& config, std::uint32_t array);

// Returns those of `jobs` that may have events after `time`, or may still be running.
std::set<std::uint32_t> jobs_active_since(const Config& config, const std::set<std::uint32_t>& jobs,
                                          Duration time);

}  // namespace stepmortem
