#pragma once

#include "healthcheck/memory/memory.h"

namespace stepmortem {

// Returns how many were sent SIGKILL. A pid that has gone to another process is spared.
std::size_t kill_orphans(const std::vector<Orphan>& orphans);

}  // namespace stepmortem
