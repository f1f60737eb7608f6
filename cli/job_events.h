#pragma once

#include <cstdint>
#include <string>

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

struct JobEvents {
  std::uint32_t job = 0;
  Events events;
};

// Both fail, with a message for the admin, unless there are events of exactly one job.
Result<JobEvents> read_job_from_spool(const Config& config, const std::string& job);
Result<JobEvents> read_job_from_standard_input();

}  // namespace stepmortem
