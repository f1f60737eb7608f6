// Turns a job's steps into the findings from which the verdict is then reached.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/crashes.h"

namespace stepmortem {

// Returns a finding for each way in which the job's own processes ended badly.
std::vector<JobFinding> judge_processes(std::uint32_t job, const std::vector<Step>& steps,
                                        const std::vector<Crash>& crashes, Duration skew);

// Slurm sees only mpirun or torchrun end. This retells that end as the failure of the rank that the
// launcher's `report` names, on `nodes` if they are known. The report must have a rank.
JobFinding judge_reported_rank(const JobFinding& launchers_end, const JobFinding& report,
                               const std::set<std::string>& nodes);

// Returns what happened around the job's processes: on ports, in logs and to queue pairs.
std::vector<JobFinding> judge_surroundings(const std::vector<Step>& steps);

}  // namespace stepmortem
