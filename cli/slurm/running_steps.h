// The recorder looks at the node when a step ends. For a step that is still running, its reader
// adds what the node has shown so far.
#pragma once

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// `events` are one job's, from this node's spool. It touches no device: it takes the latest
// snapshot that the health check or the recorder has left, and reads the kernel's log.
void look_at_running_steps(const Config& config, Events& events);

}  // namespace stepmortem
