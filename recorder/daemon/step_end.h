// What the recorder does when a step, or a job, has ended on this node.
#pragma once

#include "recorder/evidence/gpfs_log_end.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

// Starts the helpers that finish a step's record: its window of the node's logs and, if it went
// wrong, Lustre's state, its own output, processes that would not die, and Slurm's view of the job.
// `processes` are those of the step that live or have lately exited.
void record_step_end(const StepPointer& step, const std::set<pid_t>& processes,
                     const LogCursor& kernel_log_end, GpfsLogEnd& gpfs_log_end);

// The line of KEY=VALUE pairs that syslog gets about a job's trouble on this node. It is empty, and
// is not sent, if the job's record shows no trouble.
std::string describe_incident(const Config& config, std::uint32_t job);
void log_incident(const Config& config, std::uint32_t job, Helpers& helpers);

}  // namespace stepmortem
