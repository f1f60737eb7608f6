// Whether the file at a path is still the one that a process mapped. The kernel could name the
// build-id of each mapping, but Linux 6.1 then marks the records of every other listener as having
// one too, and a user's "perf record" aborts on those.
#pragma once

#include "recorder/processes/job_process.h"

namespace stepmortem {

// Opens the path with O_PATH. A path that the kernel has given has no links, and one that is there
// now could lead to any mount.
UniqueFd find_without_links(int root, std::string_view path);

// True if `fd` is that inode, and has not changed since `mapped_at`. The process is known to have
// lived until `alive_at`. Both are on the wall clock.
bool is_the_mapped_file(int fd, const MappedFile& file, Duration mapped_at, Duration alive_at);

// The time of a file's last write, and its size. A change in them shows a write while the file is
// being read. The time of change is not used, since removing the file also moves it.
using LastWrite = std::pair<Duration, off_t>;
LastWrite last_write_to(int fd);

}  // namespace stepmortem
