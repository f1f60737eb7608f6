// Finds a job's output file from the pattern that --output or --error gave, such as "%x-%j.out".
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace stepmortem {

struct OutputFile {
  // Whether the pattern gives every job a file of its own.
  bool is_of_one_job(bool is_array_task) const;

  std::string path;
  std::string letters;  // These follow the % signs in its pattern.
};

// The key is the letter after the % sign. Z stands for the working directory, and must be there.
using PatternValues = std::map<char, std::string_view>;

// A letter that has no value is left as it is.
OutputFile fill_in_pattern(std::string_view pattern, const PatternValues& values);

}  // namespace stepmortem
