// Makes folders and files in the archive, where many nodes write without a lock.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Checks that the archive's file system is mounted, and then calls in_own_part_of_archive().
Result<Config> find_part_to_write(const Config& config, const std::string& known_mount);

// Makes the parents of `path` that lie below ArchiveDir.
Result<void> make_parents(const Config& config, const std::string& path);

// Makes an empty file and its parents where they are missing. Returns the time that the file system
// gave it, which on NFS is the server's.
Result<Duration> touch_file(const Config& config, const std::string& path);

// The file appears whole or not at all.
Result<void> write_whole(const std::string& path, std::string_view content);

}  // namespace stepmortem
