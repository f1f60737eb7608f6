// The three questions that the verdict asks about one run of a job. Each takes the answers to those
// before it. They only establish facts, and rules.cpp gives the blame.
#pragma once

#include "cli/verdict/outside_causes.h"
#include "cli/verdict/place.h"

namespace stepmortem {

// 1. How did the job end? Slurm's state is in Run::state, and stands whatever the tasks did.
struct Ending {
  FindingList findings;                   // These are all that belong to the run.
  const JobFinding* lost_node = nullptr;  // Slurm took a node from under the job.
  std::set<std::string> nodes_with_lost_events;
};
Ending find_ending(const JobEvidence& job, const Run& run);

// 2. Which failure ended it?
struct FirstFailure {
  // This is the failure or the end that the verdict tells of. Null if there was neither.
  const JobFinding* effect() const { return reported_rank ? reported_rank.get() : order.start(); }

  FindingList tolerated;  // The script went on after these failures.
  FindingList findings;   // These are left once the tolerated steps are set aside.
  StepState state = StepState::kCompleted;  // The run is in this state, without those steps.
  FailureOrder order;
  OutputEvidence output;
  // Slurm sees only mpirun or torchrun fail. If the launcher says which rank it was, this finding
  // tells of that rank.
  std::shared_ptr<const JobFinding> reported_rank;
};
FirstFailure find_first_failure(const JobEvidence& job, const Run& run, const Ending& ending);

// 3. What explains that failure? For a job that still runs, this is what may yet make it fail.
struct Explanation {
  std::optional<OutsideCause> cause;
  std::optional<OutsideCause> dead_port;  // The job needed it. `cause` may be a deeper fault.
  FindingList symptoms;                   // These show that the job could not reach something.
  std::optional<OutsideCause> unreachable_node;
  FindingList troubled_ports;         // Their counters show that they lost packets.
  const JobFinding* error = nullptr;  // This is the likeliest reason that the program gave.
  RankPlace place_of_error;
  std::set<std::string> unwatched_nodes;  // A fault on these would have gone unseen.
};
Explanation find_explanation(const JobEvidence& job, const Run& run, const FirstFailure& first);

}  // namespace stepmortem
