// What Slurm adds to a summary, as lines for a person and as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/summary/summary.h"

namespace stepmortem {

// Says who cancelled the job, what took its nodes, and what it waits for.
std::vector<std::string> describe_other_parties(const Summary& summary);
// Says when and where the job ran, what it asked for and used, and its command and folder.
std::vector<std::string> describe_particulars(const Summary& summary, bool full);
std::vector<std::string> describe_components(const Summary& summary);

// Returns the keys "slurm" and "components", as far as the summary has them.
Json particulars_to_json(const Summary& summary);

}  // namespace stepmortem
