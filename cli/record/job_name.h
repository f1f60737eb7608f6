// Parses the JOB argument of a command.
#pragma once

#include <cstdint>

#include "common/base/result.h"

namespace stepmortem {

// A job is named as Slurm prints it: "42", "42.0", "42.batch", "42_7" or "42+1".
struct JobName {
  std::uint32_t id = 0;  // For an alias, this is the id of the array or of the first component.
  std::string alias;     // This is "42_7" or "42+1", and is empty for a plain id.
  std::string step;
  std::uint32_t part = 0;  // This is the 7 or the 1 of the alias.
};

Result<JobName> parse_job_name(std::string_view text);

}  // namespace stepmortem
