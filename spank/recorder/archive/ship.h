#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Copies a job's finished steps to the archive if this node saw trouble, else one line for a job of
// several nodes. A file's name there follows from its source, and it appears whole, so a kill at
// any point loses nothing and a second try doubles nothing. Returns the bytes written.
Result<std::uint64_t> ship_job(const Config& config, std::uint32_t job);

}  // namespace stepmortem
