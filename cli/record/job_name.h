// The JOB argument of a command.
#pragma once

#include <cstdint>

#include "common/base/result.h"

namespace stepmortem {

// A job as Slurm prints it: "42", "42.0", "42.batch", "42_7" or "42+1".
struct JobName {
  std::uint32_t id = 0;  // For an alias, that of the array or of the first component.
  std::string alias;     // "42_7" or "42+1".
  std::string step;
  std::uint32_t part = 0;  // The 7 or the 1 of the alias.
};

Result<JobName> parse_job_name(std::string_view text);

}  // namespace stepmortem
