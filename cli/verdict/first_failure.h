// Answers "which failure ended the job?" for the verdict.
#pragma once

#include "cli/findings/job_finding.h"

namespace stepmortem {

using FindingList = std::vector<const JobFinding*>;

// The failures of a job's own processes, sorted into cause and consequence.
struct FailureOrder {
  const JobFinding* first = nullptr;  // Null if nothing failed of its own accord.
  const JobFinding* ended_by =
      nullptr;           // Slurm's word that it ended the job, or else the first kill.
  FindingList earliest;  // `first`, and those that the clocks cannot put after it.
  FindingList later;
};

// Times from two nodes are ordered only if they are more than `skew` apart.
FailureOrder order_failures(const FindingList& findings, Duration skew);

bool is_death_of_slurmstepd(const JobFinding& finding);

// One that Slurm took from under the job. That belongs to no step, and has no place in the order.
bool is_lost_node(const JobFinding& finding);

}  // namespace stepmortem
