// The files of a bundle that a vendor's support reads first.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// logs.txt has the findings from the nodes' logs and the job's output, with their lines.
std::string describe_logs(const Summary& summary);
// versions.txt has the versions of Slurm, the kernel and the adapters' firmware, and the build-id
// of each module in a crash's stacks.
std::string describe_versions(const Summary& summary);
// ticket.txt is a support request that is ready to paste.
std::string compose_ticket(const Summary& summary);

}  // namespace stepmortem
