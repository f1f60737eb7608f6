// Turns a job's steps into findings, from which the verdict is then reached.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/crashes.h"

namespace stepmortem {

// How the job's own processes ended, where not well.
std::vector<JobFinding> judge_processes(std::uint32_t job, const std::vector<Step>& steps,
                                        const std::vector<Crash>& crashes, Duration skew);

// What happened around them: ports, logs and queue pairs.
std::vector<JobFinding> judge_surroundings(const std::vector<Step>& steps);

}  // namespace stepmortem
