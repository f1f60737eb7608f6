#pragma once

#include <vector>

#include "spank/recorder/stacks/process_table.h"
#include "spank/recorder/watched_step.h"

namespace stepmortem {

// Finds the steps' processes in /proc, for when perf has not told of them all. Reading about a
// process can hang with it, so call this in a child.
std::string scan_processes(const std::vector<StepPointer>& steps);

// Enters what the scan found, and returns those pids.
std::set<pid_t> enter_scanned_processes(std::string_view scan,
                                        const std::vector<StepPointer>& steps, ProcessTable& table);

}  // namespace stepmortem
