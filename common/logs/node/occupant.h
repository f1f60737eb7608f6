// Ties what the kernel logged about a GPU or a page of memory to one of the jobs on a node.
#pragma once

#include <sys/types.h>

#include <set>

#include "common/config/config.h"
#include "common/findings/finding.h"

namespace stepmortem {

// One step on this node.
struct Occupant {
  std::set<pid_t> processes;   // Living, or lately so.
  std::set<pid_t> neighbours;  // The same of other jobs.
  std::string gpus;            // As in StepStart.
};

// Drops the findings that are another job's. The field "held" is true for those that are surely
// this step's, and false where the node has GPUs and nothing shows that the step held this one.
// "mig" says that MIG is why. It can take a second, and forks.
void keep_occupants_faults(const Config& config, const Occupant& occupant,
                           std::vector<Finding>& findings);

}  // namespace stepmortem
