// Asks Slurm about the job for which the Prolog runs, and decides whether the gate may requeue it.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// What squeue reports about the job.
struct StartingJob {
  // This is the job's name for scontrol: "42", "42_7" for an array's task, or a heterogeneous job's
  // first id.
  std::string name;
  std::string state, nodes;
  bool can_be_requeued = false;
  int restarts = 0;
  Duration started{};
  // Its script starts only when the Prolog has ended on this node.
  bool waits_for_this_node = false;
};

Result<StartingJob> ask_about_starting_job(const Config& config, std::uint32_t job,
                                           Deadline deadline);

// Returns why the job must not be requeued, or an empty string if it may be.
std::string why_job_must_run(const StartingJob& job, const std::string& node, Duration now);

Result<void> requeue_job(const Config& config, const StartingJob& job, Deadline deadline);

}  // namespace stepmortem
