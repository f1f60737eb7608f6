// Reads /proc/PID/ns/mnt for the recorder's loop. Recent kernels make that wait while the process
// is in an exec, which may itself wait for a dead file server. A new child for each read would be
// too slow to catch a dying container, so one child stays while steps run.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace stepmortem {

std::string mount_namespace_path(pid_t thread);

// Returns the namespace's name, such as "mnt:[4026531841]". With a `sender`, the namespace itself
// is sent there too. It returns nothing if the thread has none, or if the child hangs or has lately
// done so.
std::optional<std::string> read_mount_namespace(pid_t thread, int sender = -1);

// Call it when the node has no steps.
void stop_namespace_reader();

}  // namespace stepmortem
