// Picks jobs from the spool without reading their events. The spool has no index, since the plugin
// would have to keep that while a step starts; the files' names, times and first lines must do.
#pragma once

#include <cstdint>
#include <set>

#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

// The id of the array task or heterogeneous component that `name` stands for, or none.
Result<std::optional<std::uint32_t>> find_alias_in_spool(const Config& config, const JobName& name);

// The ids of its tasks.
std::set<std::uint32_t> find_array_in_spool(const Config& config, std::uint32_t array);

// Those of `jobs` that may have events after `time`, or may still be running.
std::set<std::uint32_t> jobs_active_since(const Config& config, const std::set<std::uint32_t>& jobs,
                                          Duration time);

}  // namespace stepmortem
