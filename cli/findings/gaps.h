// What a job's record lacks. The summary lists it under "Notes", and the verdict holds back a blame
// that the missing part could overturn.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// Adds a sentence for each thing of this step that was lost, cut or not seen.
void note_gaps(const Step& step, std::vector<std::string>& notes);

// Those of which some events were never written, or are missing now.
std::set<std::string> find_nodes_with_lost_events(const std::vector<Step>& steps, int run);

// Of the nodes that sent only word that they saw no trouble, by the list of steps that no recorder
// watched there.
using UnwatchedSteps = std::map<std::string, std::set<std::string>>;

// Those on which no recorder watched the failed step to its end, or another step that ran then. A
// fault of such a node or of its link would have gone unseen.
std::set<std::string> find_unwatched_nodes(const JobFinding& failure,
                                           const std::vector<Step>& steps,
                                           const UnwatchedSteps& of_clean_nodes);

}  // namespace stepmortem
