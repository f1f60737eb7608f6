// The recorder's loop.
#pragma once

#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

// Serves the node's steps until SIGTERM or SIGINT. It sleeps while they only compute.
Result<void> run_recorder(const Config& config);

}  // namespace stepmortem
