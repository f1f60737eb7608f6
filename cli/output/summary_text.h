// The summary as `show` prints it for a terminal.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Gives the verdict, the evidence and the next step. Without `full`, they fit on about one screen.
std::string summary_to_text(const Summary& summary, bool full, bool colour = false);

// Returns Slurm's state if it is known, and otherwise what the record shows.
std::string describe_state(const Summary& summary);
// For example: Job 42 "train" (ann, uid 1042) on 2 nodes: FAILED
std::string describe_job(const Summary& summary);

std::string describe_blame(const Verdict& verdict);
// Returns a sentence for each thing that was lost, cut or not seen.
std::vector<std::string> describe_gaps(const Summary& summary);
// Returns the paths of the output, each with its last lines.
std::vector<std::string> describe_output(const Summary& summary);

}  // namespace stepmortem
