// Sorts a job's steps into runs, and finds the state in which Slurm left each.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// A job has one run, and another for each requeue.
struct Run {
  int restart = 0;
  std::vector<const Step*> steps;
  const Step* last_of_srun = nullptr;  // It is null if srun started no step.
  const Task* script = nullptr;        // It is null unless a batch script has ended.
  bool has_batch_step = false;
  bool lacks_batch_step = false;  // It is a batch job, but no event of its batch step has arrived.
  // This is what the controller said about the job. It may be null.
  const event::JobState* answer = nullptr;
  // Without the controller's answer, this is the state that follows from the record, if one does.
  SlurmState state = SlurmState::kUnknown;
};

// `findings` are those of judge_processes(). There is a run for each restart count, in order.
std::vector<Run> describe_runs(const std::vector<Step>& steps,
                               const std::vector<JobFinding>& findings);

}  // namespace stepmortem
