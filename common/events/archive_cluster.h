// Job ids and node names are unique only within a cluster, so each cluster has its own part of
// ArchiveDir. The first cluster to write gets the top level, and each other one a folder under
// clusters/.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

enum class ArchiveUse { kRead, kWrite };

// Returns the configuration with `archive_part` set. It can hang, so call it in a child, and not
// from within work_in_archive(). A writer must have checked that the archive is mounted.
Result<Config> in_own_part_of_archive(Config config, ArchiveUse use);

}  // namespace stepmortem
