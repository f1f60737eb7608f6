// For a program that no rule knows: the last line of its output that calls itself an error.
#pragma once

#include "common/logs/catalogue/catalogue.h"

namespace stepmortem {

struct ErrorLine {
  std::string text;     // Cut at a word.
  std::size_t end = 0;  // In the output, after its line break.
};

// A line that a rule matches is passed over.
std::optional<ErrorLine> find_last_error_line(std::string_view output, const Catalogue& catalogue);

}  // namespace stepmortem
