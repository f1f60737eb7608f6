// Finds what a job's record lacks. The summary lists these gaps under "Notes", and the verdict
// withholds a blame that the missing events could overturn.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// Adds a sentence for everything in this step that was lost, cut or not seen.
void note_gaps(const Step& step, std::vector<std::string>& notes);

// Returns the nodes on which some events of this run were never written, or are missing now.
std::set<std::string> find_nodes_with_lost_events(const std::vector<Step>& steps, int run);

// This holds the nodes that sent only a node.clean event. The key is the list of steps that no
// recorder watched on them.
using UnwatchedSteps = std::map<std::string, std::set<std::string>>;

// Returns the nodes on which no recorder watched the failed step to its end, or another step that
// ran at that time. A fault of such a node or of its link would have gone unseen.
std::set<std::string> find_unwatched_nodes(const JobFinding& failure,
                                           const std::vector<Step>& steps,
                                           const UnwatchedSteps& of_clean_nodes);

}  // namespace stepmortem
