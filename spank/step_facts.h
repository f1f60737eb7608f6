// Asks Slurm and the kernel about the step.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/events/envelope.h"
#include "common/events/plugin_events.h"
#include "spank/spank.h"

namespace stepmortem {

StepId identify_step(spank_t spank);

// Slurm sets SLURM_RESTART_COUNT only after a requeue, so a job that was submitted by a requeued
// job inherits that job's count. Call this before the batch script starts. It tells the job's steps
// not to trust an inherited count.
void mark_inherited_restart_count(spank_t spank);

// Returns nothing where Slurm does not say: in the extern step, in the batch step until its task
// starts, and for a count that may be inherited. It does not allocate.
std::optional<int> find_restart_count(spank_t spank);

event::StepStart describe_step(spank_t spank);
// Returns the tasks' limits and cgroup, which are known only once the first task is forked.
event::StepLaunch describe_launch(spank_t spank, pid_t first_task);
// Call this at a task's exit. It returns how many processes the step's memory limit has killed.
int count_oom_kills(spank_t spank);

struct TaskId {
  std::uint32_t rank = 0;
  pid_t pid = 0;
};
// Returns nothing in the extern step, whose only task is Slurm's own.
std::optional<TaskId> identify_task(spank_t spank);

}  // namespace stepmortem
