#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/base/text.h"

namespace stepmortem {

// Text for a terminal. Every line is escaped on its way in, whoever wrote its parts.
class Page {
 public:
  // With `full`, no list is cut.
  explicit Page(bool full) : full_(full) {}

  bool full() const { return full_; }
  void add(std::string_view line) { text_.append(printable(line)).append("\n"); }

  // Adds the first `limit` lines, and says how many are left.
  void add_some(const std::vector<std::string>& lines, std::size_t limit, std::string_view noun) {
    const std::size_t shown = full_ || lines.size() <= limit + 1 ? lines.size() : limit;
    for (std::size_t index = 0; index < shown; ++index) add("  " + lines[index]);
    if (shown < lines.size()) add(format("  ... {} more {} (--full)", lines.size() - shown, noun));
  }

  const std::string& text() const { return text_; }

 private:
  bool full_;
  std::string text_;
};

}  // namespace stepmortem
