// Sorts a job's steps into runs, and finds the state in which Slurm left each.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// A job has one run, and another for each requeue.
struct Run {
  int restart = 0;
  std::vector<const Step*> steps;
  const Task* script = nullptr;  // If it is a batch job, and its script has ended.
  bool has_batch_step = false;
  bool lacks_batch_step = false;            // It has one, of which nothing arrived.
  const event::JobState* answer = nullptr;  // The controller's.
  // Without the controller's answer, this is the state that follows from the record, if one does.
  SlurmState state = SlurmState::kUnknown;
};

// `findings` are those of judge_processes(). There is a run for each restart count, in order.
std::vector<Run> describe_runs(const std::vector<Step>& steps,
                               const std::vector<JobFinding>& findings);

}  // namespace stepmortem
