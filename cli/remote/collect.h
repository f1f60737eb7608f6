// Fetches a job's events from its nodes, for --collect.
#pragma once

#include "cli/files/line_sink.h"
#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

struct CollectOptions {
  std::string nodes;  // Empty for those that Slurm names.
  Duration timeout{};
};

// Of all but this node. Every node is asked about a job that Slurm has forgotten or requeued. Each
// group of nodes that gives no answer gets a note.
Result<void> collect_events(const Config& config, const JobName& name,
                            const CollectOptions& options, const LineSink& sink);

}  // namespace stepmortem
