// Copies the health check's report and the node's history to the archive, for `fleet` and `node`.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Returns a mark of the history as it was copied. Given that `last_mark`, it leaves a history
// without news alone. It can hang, so call it in a child.
Result<std::string> ship_report(const Config& config, const std::string& known_mount,
                                const std::string& last_mark);

}  // namespace stepmortem
