// Ties what the kernel logged about a GPU or a page of memory to one of the jobs on a node.
#pragma once

#include <sys/types.h>

#include <set>

#include "common/config/config.h"
#include "common/findings/finding.h"

namespace stepmortem {

// This is what a step occupies on this node.
struct Occupant {
  std::set<pid_t> processes;   // These are running, or have lately ended.
  std::set<pid_t> neighbours;  // These are the processes of other jobs.
  std::string gpus;            // The format is that of StepStart.
};

// Drops the findings that belong to another job. The field "held" is true for those that are surely
// this step's. It is false if the node has GPUs and nothing shows that the step held this one. The
// field "mig" says that MIG is why that is not known. The call forks, and can take a second.
void keep_occupants_faults(const Config& config, const Occupant& occupant,
                           std::vector<Finding>& findings);

}  // namespace stepmortem
