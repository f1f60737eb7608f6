// Chooses the last lines of a job's output that its screen shows.
#pragma once

#include "cli/record/steps.h"

namespace stepmortem {

struct OutputEnd {
  std::string path;                // It is empty if the record does not have it.
  std::vector<std::string> lines;  // It is empty for a file that may hold the user's data.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("path", path);
    key("last_lines", lines);
  }
};

// Takes the files of the last run. One that the script itself wrote to comes before Slurm's.
std::vector<OutputEnd> find_output_ends(const std::vector<Step>& steps);

}  // namespace stepmortem
