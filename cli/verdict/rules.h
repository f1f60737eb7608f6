// The rules that give the blame. There is one table of them for each way in which a job can end,
// and each table's rules take an input of their own, which says what they may assume.
#pragma once

#include "cli/verdict/decision.h"
#include "cli/verdict/questions.h"

namespace stepmortem {

// Slurm lost one of the job's nodes, or a node's Prolog failed.
struct NodeLost {
  const JobFinding& lost_node;
  const JobFinding* effect;  // The other nodes saw this failure or end. It may be null.
};

// A failure after which the script exited with 0.
struct HiddenFailure {
  const JobFinding& failure;
  const JobFinding* error;  // The program gave this reason. It may be null.
  Decision decision;
};

// Nothing failed that the script did not tolerate, and nobody ended the job.
struct Quiet {
  const JobEvidence& job;
  const Run& run;
  StepState state;
  const FindingList& tolerated;
  const Explanation& why;
  // This is the verdict that the job would get had its script passed on a failure. It may be null.
  const HiddenFailure* hidden;
};

// A job that was ended and one that failed both have this.
struct Stopped {
  const JobEvidence& job;
  const Run& run;
  const OutputEvidence& output;
  const Explanation& why;
};

// Slurm or a signal ended the job before anything of its own had failed.
struct Ended : Stopped {
  const JobFinding& end;
};

// One of the job's own processes failed first.
struct Failed : Stopped {
  const JobFinding& failure;
  const FindingList& later;  // These failed, or were ended, after it.
};

// Picks the table by the answers to the three questions. Its first rule that fits decides.
Decision apply_rules(const JobEvidence& job, const Run& run, const Ending& ending,
                     const FirstFailure& first, const Explanation& why,
                     const HiddenFailure* hidden = nullptr);

// Returns the public names of all rules, in the order in which they are tried.
std::vector<std::string_view> verdict_rule_names();

}  // namespace stepmortem
