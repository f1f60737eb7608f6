// Asks Slurm about jobs and nodes. The recorder asks when a job has failed. The command asks to
// learn how a job ended, and whether a record belongs to the job that now has its id.
#pragma once

#include "common/config/config.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

// The error's code is ENOENT if the controller does not know the job, as happens MinJobAge after
// its end.
Result<event::JobState> ask_controller(const Config& config, std::uint32_t job, Deadline deadline);

// Returns the plain id of a job such as "42_7" or "42+1".
Result<std::uint32_t> ask_for_job_id(const Config& config, const std::string& alias,
                                     Deadline deadline);
// Does the same as ask_controller(), but asks slurmdbd, which has no reason and no restart count.
Result<event::JobState> ask_accounting(const Config& config, std::uint32_t job, Deadline deadline);

// Returns the jobs that ended in NODE_FAIL since that time. If Slurm does not answer, some or all
// are missing.
std::map<std::uint32_t, event::JobState> ask_for_jobs_of_lost_nodes(const Config& config,
                                                                    Duration since,
                                                                    Deadline deadline);
// Returns only their ids, and asks only slurmdbd. Some of these jobs may have run again since.
Result<std::set<std::uint32_t>> ask_accounting_for_node_failures(const Config& config,
                                                                 Duration since, Deadline deadline);

// For a node that is in service, the reason is empty and the time is 0.
struct SlurmNode : event::NodeOutOfService {
  std::string address;
  std::set<std::string> partitions;
  std::string resources;  // Its CPUs and generic resources, as slurm.conf gives them.
};
// Returns all nodes if `nodes` is empty.
Result<std::vector<SlurmNode>> ask_for_nodes(const Config& config, const std::string& nodes,
                                             Deadline deadline);

// Returns those of `nodes` that are down or drained. For more than one node the controller sends
// its whole node table, so ask only if a node is suspected.
std::vector<event::NodeOutOfService> ask_for_nodes_out(const Config& config,
                                                       const std::string& nodes, Deadline deadline);

// Whether two of sacct's lines with one id are runs of one job, and not two jobs.
bool is_run_before(const event::JobState& earlier, const event::JobState& later);

// True if the job is waiting to run again after that run, or has already done so.
bool was_requeued(const event::JobState& reported, int run);

}  // namespace stepmortem
