// Joins the components of a heterogeneous job, each of which is a job of its own to Slurm.
#pragma once

#include <vector>

#include "cli/summary/summary.h"

namespace stepmortem {

// All components write to the script's files, which only the first one's recorder reads.
RecordedList<event::Log> output_of_script(const Summary& first_component);

// Returns the summary of the component that failed first, with a line on each of them. When one
// fails, srun ends the others and the script exits, so theirs tell only of that.
Summary join_components(std::vector<Summary> components);

}  // namespace stepmortem
