// Asks Slurm about one job. The recorder does when a job has failed, and readers do to learn how it
// ended, and whether their record is of the job that now has the id.
#pragma once

#include "common/config/config.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

// The error's code is ENOENT if the controller does not know the job, as MinJobAge after its end.
Result<event::JobState> ask_controller(const Config& config, std::uint32_t job, Deadline deadline);

// The id of "42_7" or "42+1".
Result<std::uint32_t> ask_for_job_id(const Config& config, const std::string& alias,
                                     Deadline deadline);
// As ask_controller(), of slurmdbd, which gives no reason and no restart count.
Result<event::JobState> ask_accounting(const Config& config, std::uint32_t job, Deadline deadline);

// The jobs that Slurm ended since then because it lost a node, as far as it answers.
std::map<std::uint32_t, event::JobState> ask_for_jobs_of_lost_nodes(const Config& config,
                                                                    Duration since,
                                                                    Deadline deadline);
// Their ids, of slurmdbd alone. Some may have run again.
Result<std::set<std::uint32_t>> ask_accounting_for_node_failures(const Config& config,
                                                                 Duration since, Deadline deadline);

// One that is in service has no reason and no time.
struct SlurmNode : event::NodeOutOfService {
  std::string address;
};
// All nodes, if `nodes` is empty.
Result<std::vector<SlurmNode>> ask_for_nodes(const Config& config, const std::string& nodes,
                                             Deadline deadline);

// Those of `nodes` that are down or drained. For more than one, the controller sends its whole
// table of nodes, so ask only where a node is suspected.
std::vector<event::NodeOutOfService> ask_for_nodes_out(const Config& config,
                                                       const std::string& nodes, Deadline deadline);

// Whether the job is to run again, or already does.
bool was_requeued(const event::JobState& told, int run);

}  // namespace stepmortem
