// Finds out whether Slurm ended a run of a job, as by a cancel, a requeue, preemption or the time
// limit. What the job's processes do after that is not their failure, whatever their exit status.
#pragma once

#include <set>

#include "cli/findings/job_finding.h"
#include "cli/record/node_step.h"

namespace stepmortem {

// Returns a job.ended finding if the controller's answer shows such an end, or the notice that
// slurmstepd prints into the job's output does. `sigterms` are the times at which a slurmstepd of
// that run sent SIGTERM.
std::optional<JobFinding> judge_job_end(std::uint32_t job, const NodeStep& node_step,
                                        const std::set<Duration>& sigterms);

// Returns null unless this is the batch step and its script has ended.
const Task* script_of(const NodeStep& node_step);

// Returns the controller's first answer that shows the end of the run, or else its first answer of
// all. Returns null if there is no answer.
const Recorded<event::JobState>* best_answer(const NodeStep& node_step);

// Returns whether the controller says that the job ended by its own exit. In that case any SIGTERM
// was only a warning (--signal), or was meant for one step.
bool ended_by_itself(const NodeStep& node_step);

// A program that runs on for longer than this after SIGTERM has taken it for a warning.
constexpr std::chrono::minutes kLongestShutdown{10};

}  // namespace stepmortem
