#pragma once

#include "cli/summary/summary.h"
#include "common/base/json.h"

namespace stepmortem {

// The job and its verdict, as `list` gives them.
Json headline_to_json(const Summary& summary);
Json summary_to_json(const Summary& summary);

}  // namespace stepmortem
