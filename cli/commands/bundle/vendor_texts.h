// The files of a bundle that a vendor's support reads first.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// What the node's logs and the job's output said during the job's steps.
std::string describe_logs(const Summary& summary);
// Of Slurm, the kernel and the adapters' firmware, and the build-id of each module in a stack.
std::string describe_versions(const Summary& summary);
// Ready to paste.
std::string compose_ticket(const Summary& summary);

}  // namespace stepmortem
