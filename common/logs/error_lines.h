// Finds the last line of a program's output that calls itself an error, where no rule knows it.
#pragma once

#include "common/logs/catalogue/catalogue.h"

namespace stepmortem {

struct ErrorLine {
  std::string text;     // It is cut at the end of a word.
  std::size_t end = 0;  // This is the offset in the output of the next line.
};

// A line that a rule matches is passed over.
std::optional<ErrorLine> find_last_error_line(std::string_view output, const Catalogue& catalogue);

}  // namespace stepmortem
