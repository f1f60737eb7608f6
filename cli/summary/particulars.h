// What only Slurm knows of a job, and `show` adds to its summary.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/record/slurm_job.h"
#include "common/findings/kinds.h"

namespace stepmortem {

// A job that another one waits for, or that took its nodes.
struct RelatedJob {
  std::string id;     // "41", "41_3" or "41_*".
  std::string state;  // It is empty if Slurm does not say.
  std::string user;
  std::string condition;  // For a job that is waited for, such as "afterok".
};

struct Particulars {
  SlurmJob job;
  std::string canceller;  // This is the name of SlurmJob::cancelled_by, if it has one here.
  // Slurm stores no preemptor. This is the job that began on the nodes as they were set free.
  std::optional<RelatedJob> successor;
  std::vector<RelatedJob> awaited;
};

// One component of a heterogeneous job.
struct Component {
  std::string alias, state, nodes;
  Blame blame = Blame::kUnknown;
  std::string summary;
};

}  // namespace stepmortem
