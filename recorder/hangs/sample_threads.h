// Copies the registers and stacks of living threads, which are neither stopped nor signalled.
#pragma once

#include "recorder/perf/tracepoints.h"
#include "recorder/processes/job_process.h"

namespace stepmortem {

// Call it in a child that is root, since it waits for as long as a process's memory map is locked.
// A thread that has ended, or got no CPU before the deadline, is left out.
std::map<pid_t, ThreadSample> sample_threads(const std::vector<pid_t>& threads,
                                             const Tracepoints& tracepoints, Deadline deadline);

// Returns what the kernel shows of a sleeping thread's system call, or an empty string if the
// thread runs or is gone.
std::string read_system_call(pid_t thread);

}  // namespace stepmortem
