// Finds the messages in lines of text.
//
// Nothing marks a wrapped line, so the rules decide: each line is matched together with the lines
// after it that have no prefix of their own, and those that the match reaches into are used up.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/logs/catalogue/catalogue.h"
#include "common/logs/event_builder.h"
#include "common/logs/input/prefix.h"

namespace stepmortem {

class LineReader {
 public:
  static constexpr std::size_t kMaxWrappedLines = 6;

  LineReader(const Catalogue& catalogue, Writer writer, EventBuilder& events)
      : catalogue_(catalogue), writer_(writer), events_(events) {}

  void add(std::string_view text, bool was_repaired = false);
  void add_parsed(LogLine line) { push({std::move(line)}); }
  std::size_t lines_held() const { return lines_.size(); }

  // Call this at the end of the log, and before lines are skipped.
  void flush();

  // Returns whether a message was found in repaired lines since the last call. A search of the raw
  // text can miss such messages.
  bool take_repaired() { return std::exchange(has_repaired_, false); }

 private:
  struct Line : LogLine {
    std::size_t width = 0;  // This is the length of the raw line.
    bool was_repaired = false;
    bool is_rest = false;  // It is what remains of a line whose start was matched.
  };

  void push(Line line);
  void inherit_origin(Line& line);

  std::size_t wrapped_lines() const;
  std::optional<RuleMatch> match_near_start(std::string& text) const;
  std::optional<RuleMatch> match_head(std::size_t wrapped, std::string& text);
  bool glue_terminal_rows(std::size_t wrapped);
  void add_details(RuleMatch& match, std::string_view text) const;
  void read_head();
  void use_up(std::size_t length);

  const Catalogue& catalogue_;
  Writer writer_;
  EventBuilder& events_;

  std::deque<Line> lines_;
  LogLine origin_;  // This holds the host and time of the last line that had either.
  std::size_t lines_to_inherit_ = 0;
  bool origin_had_text_ = false;
  bool has_repaired_ = false;
};

}  // namespace stepmortem
