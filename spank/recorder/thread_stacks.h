#pragma once

#include <sys/types.h>

#include "common/base/json.h"

namespace stepmortem {

// Stops every thread of a process with ptrace, and returns the keys of a crash.threads event.
// The threads stay stopped until the caller exits, so call it in a child under a kill timer.
// `peer` is the process's connection: while that is open, the pid cannot be another's.
Json trace_threads(pid_t pid, int peer);

}  // namespace stepmortem
