// The job for which the Prolog runs, and whether the gate may send it back to the queue.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// In squeue's words.
struct StartingJob {
  std::string name;  // For scontrol: "42", an array's "42_7", or a heterogeneous job's first id.
  std::string state, nodes;
  bool can_be_requeued = false;
  int restarts = 0;
  Duration started{};
  // Its script starts only when the Prolog has ended on this node.
  bool waits_for_this_node = false;
};

Result<StartingJob> ask_about_starting_job(const Config& config, std::uint32_t job,
                                           Deadline deadline);

// Empty if it may be requeued.
std::string why_job_must_run(const StartingJob& job, const std::string& node, Duration now);

Result<void> requeue_job(const Config& config, const StartingJob& job, Deadline deadline);

}  // namespace stepmortem
