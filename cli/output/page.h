// Collects text for a terminal. Every line is escaped as it is added, since users wrote parts of
// it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/base/text.h"

namespace stepmortem {

class Page {
 public:
  enum Style { kPlain, kStrong, kAlarm };

  // With `full`, no list is cut.
  explicit Page(bool full, bool colour = false) : full_(full), colour_(colour) {}

  bool full() const { return full_; }
  void add(std::string_view line, Style style = kPlain) {
    const bool styled = colour_ && style != kPlain;
    if (styled) text_ += style == kAlarm ? "\x1b[1;31m" : "\x1b[1m";
    text_.append(printable(line)).append(styled ? "\x1b[0m\n" : "\n");
  }

  std::string list(const std::string& items, std::size_t limit) const {
    return full_ ? items : cut_list(items, limit);
  }

  // Adds the first `limit` lines, and says how many were left out.
  void add_some(const std::vector<std::string>& lines, std::size_t limit, std::string_view noun) {
    const std::size_t shown = full_ || lines.size() <= limit + 1 ? lines.size() : limit;
    for (std::size_t index = 0; index < shown; ++index) add("  " + lines[index]);
    if (shown < lines.size()) add(format("  ... {} more {} (--full)", lines.size() - shown, noun));
  }

  const std::string& text() const { return text_; }

 private:
  bool full_;
  bool colour_;
  std::string text_;
};

}  // namespace stepmortem
