// Finds --output and --error for a job whose files Slurm no longer knows.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

struct OutputOptions {
  std::string output, error;  // Each is empty if it was not given.
};

// Looks in sbatch's command line, as sacct gives it, and then among the #SBATCH lines that its
// script has now. It opens that script, so call it in a child with the user's rights.
OutputOptions find_output_options(std::string_view submit_line, const std::string& folder);

}  // namespace stepmortem
