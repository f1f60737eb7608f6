// Sorts the failures of a job's own processes into the one that came first and those that followed.
#pragma once

#include "cli/findings/job_finding.h"

namespace stepmortem {

struct FailureOrder {
  // The job's trouble began with this. Null if nothing failed and nobody ended the job.
  const JobFinding* start() const { return first ? first : ended_by; }

  const JobFinding* first = nullptr;     // Null if nothing failed of its own accord.
  const JobFinding* ended_by = nullptr;  // This is Slurm's end of the job, or else the first kill.
  FindingList earliest;                  // These are `first`, and all that may be as early.
  FindingList later;                     // These are all failures and ends except start().
};

// Times from two nodes are ordered only if they are more than `skew` apart.
FailureOrder order_failures(const FindingList& findings, Duration skew);

// Whether slurmstepd crashed, vanished, or went down with its node.
bool is_death_of_slurmstepd(const JobFinding& finding);

// Whether Slurm took a node from under the job. That belongs to no step, so it is not ordered.
bool is_lost_node(const JobFinding& finding);

}  // namespace stepmortem
