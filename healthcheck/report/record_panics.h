// Ties an earlier boot's panic to the jobs that it ended.
#pragma once

#include "common/base/clock.h"
#include "common/config/config.h"
#include "healthcheck/state/saved_state.h"

namespace stepmortem {

// Searches once in each boot for the dumps of earlier panics. It records each panic once, in the
// node's history and with the steps that it cut off, and returns the findings of the new ones.
std::vector<Finding> record_previous_panics(const Config& config, SavedState& saved,
                                            Deadline deadline);

}  // namespace stepmortem
