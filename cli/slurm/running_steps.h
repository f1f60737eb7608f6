// The recorder probes the node and reads its logs only when a step ends. For a step that is still
// running, the command adds the faults that the node has shown so far.
#pragma once

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// Appends to `events`, which are one job's events from this node's spool. It touches no device: it
// uses the latest snapshot that the health check or the recorder has left, and reads the kernel's
// log.
void add_faults_of_running_steps(const Config& config, Events& events);

}  // namespace stepmortem
