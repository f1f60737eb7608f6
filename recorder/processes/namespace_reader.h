// Reads /proc/PID/ns/mnt for the recorder's loop. Recent kernels make that wait while the process
// is in an exec, which may itself wait for a dead file server. A new child for each look would be
// too slow to catch a dying container, so one child stays while steps run.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace stepmortem {

std::string mount_namespace_path(pid_t thread);

// Its name, such as "mnt:[4026531841]". With a `sender`, the namespace itself is sent there too.
// Nothing if the thread has none, or if the child is or has lately been held up.
std::optional<std::string> read_mount_namespace(pid_t thread, int sender = -1);

// For a node without steps.
void stop_namespace_reader();

}  // namespace stepmortem
