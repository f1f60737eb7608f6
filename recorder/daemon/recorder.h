// The recorder's loop: one thread that sleeps in poll() and never blocks anywhere else.
#pragma once

#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

// Serves the node's steps until SIGTERM or SIGINT. Each part has an advance(), which the loop calls
// after every wake-up, and an add_waits(), which says what should wake it next.
Result<void> run_recorder(const Config& config);

}  // namespace stepmortem
