// Removes old jobs from the archive.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

constexpr std::chrono::minutes kSweepInterval{10};

// Keeps the archive within ArchiveMaxAge and ArchiveMaxSize, and returns lines for the log. Unless
// `at_once`, only the first node to call it in each kSweepInterval does the work. It can hang, so
// call it in a child.
Result<std::vector<std::string>> sweep_archive(const Config& config, const std::string& known_mount,
                                               bool at_once);

}  // namespace stepmortem
