// Fetches a job's events from its nodes, for --collect.
#pragma once

#include "cli/files/line_sink.h"
#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

struct CollectOptions {
  std::string nodes;  // If this is empty, Slurm is asked for the job's nodes.
  Duration timeout{};
};

// Fetches the events of all nodes but this one. If Slurm has forgotten or requeued the job, every
// node is asked. Each group of nodes that gives no answer gets a note.
Result<void> collect_events(const Config& config, const JobName& name,
                            const CollectOptions& options, const LineSink& sink);

}  // namespace stepmortem
