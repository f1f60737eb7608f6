// How the plugin reports its own problems, none of which may fail the job.
#pragma once

#include <string>

namespace stepmortem {

// Writes to slurmd's log, for the first problem of a step only.
void log_once(const char* problem) noexcept;

inline void log_once(const std::string& problem) noexcept {
  log_once(problem.c_str());
}

}  // namespace stepmortem
