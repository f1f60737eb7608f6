// Everything that a verdict may go by. The summary gathers it from a job's events.
#pragma once

#include "cli/findings/gaps.h"
#include "cli/findings/run.h"
#include "cli/findings/stacks.h"

namespace stepmortem {

// Each pair is a node, and the ranks that it ran, as in "0-4,6".
using NodesRanks = std::vector<std::pair<std::string, std::string>>;

struct JobEvidence {
  const std::vector<Step>& steps;
  const std::vector<Run>& runs;  // There is at least one.
  const std::vector<JobFinding>& findings;
  const std::set<std::string>& nodes;
  const std::set<std::string>& silent_nodes;  // They ran a step, and nothing arrived from them.
  // A clean node sends one short event in place of its steps' records.
  const UnwatchedSteps& unwatched_on_clean_nodes;
  const NodesRanks& ranks_on_clean_nodes;
  Duration clock_skew;
  const JobStacks& stacks;
};

}  // namespace stepmortem
