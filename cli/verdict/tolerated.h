// Finds the failed steps that did not end the job, because its script went on after them.
//
// Slurm does not record why a script exited, so this goes by what happened after each step. Take
//
//   srun ./probe || true     # Step 0 exits 1 at 14:00:05.
//   srun ./solver            # Step 1 starts at 14:00:06, and exits 3 at 14:20:00.
//                            # The script exits 3 at 14:20:01.
//
// Step 0 is tolerated, because a step that began after it failed too. Step 1 is not: the script
// exited within seconds, and with the same status. So the verdict starts from step 1.
//
// Both steps wrote to one output file, whose lines do not say which step printed them. But srun
// reports there each task that fails. If step 1 had two failed tasks, any message with more than
// two such reports after it is from step 0, and is set aside too.
#pragma once

#include "cli/findings/run.h"
#include "cli/verdict/failure_order.h"

namespace stepmortem {

struct Tolerance {
  // Whether the finding is about a failure, or from the output file, of tolerated steps alone.
  bool covers(const JobFinding& finding) const;
  // Whether a tolerated step printed this message into the batch script's output.
  bool printed(const JobFinding& message) const {
    return !steps.empty() && message.facts.exits_after > other_failed_tasks;
  }

  std::set<std::string> steps;
  Duration script_went_on_at{};  // The script survived any crash of its programs before this.
  std::int64_t other_failed_tasks = 0;  // This many failed in the steps that were not tolerated.
};

// `findings` are those of the run.
Tolerance find_tolerated(const Run& run, const FindingList& findings, Duration skew);

}  // namespace stepmortem
