// Whether Slurm ended a run of a job: by a cancel, a requeue, preemption or its time limit. What
// the job's processes do after that is no failure of theirs, whatever status they exit with.
#pragma once

#include <set>

#include "cli/findings/job_finding.h"
#include "cli/record/node_step.h"

namespace stepmortem {

// From the controller's answer, and from the notice that slurmstepd prints into the job's output.
// `sigterms` are the times at which a slurmstepd of that run sent SIGTERM.
std::optional<JobFinding> judge_job_end(std::uint32_t job, const NodeStep& node_step,
                                        const std::set<Duration>& sigterms);

// Null unless the part is a batch script that has ended.
const Task* script_of(const NodeStep& node_step);

// The controller's first answer that has the job's last state, else its first. Null if it gave
// none.
const Recorded<event::JobState>* best_answer(const NodeStep& node_step);

// Whether the controller says that the job ended by its own exit. A SIGTERM was then a warning
// (--signal), or was meant for one step.
bool ended_by_itself(const NodeStep& node_step);

// A program that runs on for longer than this after SIGTERM has taken it for a warning.
constexpr std::chrono::minutes kLongestShutdown{10};

}  // namespace stepmortem
