// Adds what the commands of a job's script did to the findings about its tasks. Take
//
//   python3 train.py      # It raises an exception, and exits with 1.
//   cp -r results $HOME
//   echo done             # The script exits with 0.
//
// No task has failed, so python3 gets a finding of its own. Only utilities ran after it, so the
// finding is marked as unrecovered. Had the script ended in `exit 1`, the finding about the script
// would name python3 instead.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// `findings` are those about the steps' tasks and crashes.
void judge_commands(const std::vector<Step>& steps, Duration skew,
                    std::vector<JobFinding>& findings);

}  // namespace stepmortem
