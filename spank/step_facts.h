// What Slurm and the kernel know about the step.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/events/envelope.h"
#include "common/events/plugin_events.h"
#include "spank/spank.h"

namespace stepmortem {

StepId identify_step(spank_t spank);

// Slurm sets SLURM_RESTART_COUNT only in a later run, so a job that a requeued job submits has that
// job's count. Called before the batch script starts, this tells the job's steps not to believe it.
void mark_inherited_restart_count(spank_t spank);

// Empty where Slurm does not say: always in the extern step, in the batch step until its task
// starts, and for a count that may be inherited. It does not allocate.
std::optional<int> find_restart_count(spank_t spank);

event::StepStart describe_step(spank_t spank);
// The limits and cgroup that the tasks get, which are settled only once they are forked.
event::StepLaunch describe_launch(spank_t spank, pid_t first_task);
// At a task's exit: how many processes the step's memory limit has killed.
int count_oom_kills(spank_t spank);

struct TaskId {
  std::uint32_t rank = 0;
  pid_t pid = 0;
};
// Empty in the extern step, whose one task is Slurm's own.
std::optional<TaskId> identify_task(spank_t spank);

}  // namespace stepmortem
