// Decides why a job died, and whose fault it was.
//
// The verdict asks three questions (questions.h), and then gives the answers to the table of rules
// for the way in which the job ended (rules.cpp). It works on types alone. The result is a Decision
// that points at findings, and cli/summary/verdict_wording.cpp makes the sentences afterwards.
//
// Say that job 42 runs `srun warmup || true; srun solver` on cn1 and cn2. Step 0 exits 1 at 14:00.
// The link of cn2 goes down at 14:10, and 30 s later step 1 exits 1, first on cn1.
//
// 1. How did the job end? Slurm says FAILED, it lost no node, and no event is missing.
// 2. Which failure ended it? The script went on after step 0, so that step is set aside. The exit
//    on cn1 is the first failure that is left.
// 3. What explains that failure? The link was lost during the job, and it was the only one that cn2
//    had, so it is an outside cause whose tie to the job is kUsed.
//
// A task failed, so the rules of kIfATaskFailed are tried in order. "outside-cause" is the first
// that fits. It blames cn2, cites the lost link as evidence, and lists the exit as a consequence.
#pragma once

#include "cli/verdict/decision.h"
#include "cli/verdict/job_evidence.h"

namespace stepmortem {

// A requeued job's last run decides. An earlier one does if a slurmstepd died in it, or if Slurm
// lost a node in it and the last run is nobody's fault. The result points into `job`.
Decision decide_verdict(const JobEvidence& job);

}  // namespace stepmortem
