// Gives names to recorded frames, on the machine where the admin reads them.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

struct StackToName {
  Stack* frames;
  // False for a job's process, whose files are its user's: root does not parse those unasked.
  bool is_of_slurm;
};

// Adds function, file and line from files whose build-id is the recorded one: below `symbols_dir`
// if that is given, else on this machine. Returns a sentence for each module that has none.
std::vector<std::string> name_frames(const std::vector<StackToName>& stacks,
                                     const std::string& symbols_dir);

std::vector<StackToName> stacks_to_name(JobStacks& stacks);

// The same for all stacks of a summary, whose notes get those sentences.
void name_all_frames(Summary& summary, const std::string& symbols_dir);

}  // namespace stepmortem
