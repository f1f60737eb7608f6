// Copies the health check's report and the node's history to the archive, for `fleet` and `node`.
// The health check's learned ports go there too, and come back from there after a boot.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Returns a checksum of the node's history and ports. If that equals `last_checksum`, they are not
// copied again. It can hang, so call it in a child.
Result<std::string> ship_report(const Config& config, const std::string& known_mount,
                                const std::string& last_checksum);

}  // namespace stepmortem
