// Gives names to recorded frames, on the machine where the admin reads them.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

struct StackToName {
  Stack* frames;
  // It is false for a job's process. Its files belong to the user, and root parses those only if
  // the admin asks for that.
  bool is_of_slurm;
};

// Adds function, file and line from files that have the recorded build-id. It searches this
// machine, and also below `symbols_dir` if that is given. It returns a note for each module of
// slurmstepd whose frames are left without names.
std::vector<std::string> name_frames(const std::vector<StackToName>& stacks,
                                     const std::string& symbols_dir);

std::vector<StackToName> stacks_to_name(JobStacks& stacks);

// Names all the stacks of a summary, and adds those notes to it.
void name_all_frames(Summary& summary, const std::string& symbols_dir);

}  // namespace stepmortem
