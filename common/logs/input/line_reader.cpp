#include "common/logs/input/line_reader.h"

#include <algorithm>

#include "common/logs/input/blanks.h"

namespace stepmortem {
namespace {

// Longer text is wrapped, which keeps the search linear in a log that has lost all line breaks.
constexpr std::size_t kMaxRowBytes = 2048;

bool is_terminal_width(std::size_t width) {
  return width == 80 || width == 132;
}

std::string_view first_row(std::string_view text) {
  if (text.size() <= kMaxRowBytes) return text;
  text = text.substr(0, kMaxRowBytes);
  return text.substr(0, text.rfind(' '));
}

bool continues(const LogLine& head, const LogLine& line) {
  return !line.starts_message && !line.text.empty() && line.host == head.host &&
         (line.task.empty() || line.task == head.task);
}

}  // namespace

void LineReader::flush() {
  while (!lines_.empty()) read_head();
  lines_to_inherit_ = 0;
}

void LineReader::add(std::string_view text, bool was_repaired) {
  const std::string squeezed = squeeze_blanks(text);
  Line line{split_prefix(squeezed), text.size(), was_repaired};
  auto lost_break = find_lost_break(line.text);
  if (lost_break == std::string::npos) return push(std::move(line));

  const std::string message = std::move(line.text);
  std::string_view rest = message;
  while (lost_break != std::string::npos) {
    line.text = trim(rest.substr(0, lost_break));
    rest.remove_prefix(lost_break);
    // Only the prefix is wanted, and copying all the rest each time would be quadratic.
    const auto start = rest.substr(0, kMaxRowBytes);
    Line next{split_prefix(start), 0, was_repaired};
    rest.remove_prefix(start.size() - next.text.size());
    if (next.host.empty()) next.host = line.host;
    if (next.task.empty())
      std::tie(next.task, next.slurm_task, next.rank) =
          std::tie(line.task, line.slurm_task, line.rank);
    push(std::exchange(line, std::move(next)));
    lost_break = find_lost_break(rest);
  }
  line.text = rest;
  push(std::move(line));
}

void LineReader::push(Line line) {
  inherit_origin(line);
  if (line.text.size() <= kMaxRowBytes) {
    lines_.push_back(std::move(line));
  } else {
    std::string text;
    text.swap(line.text);
    for (std::string_view rest = text; !rest.empty(); line.starts_message = false) {
      const auto row = first_row(rest);
      lines_.emplace_back(line).text = row;
      rest = trim(rest.substr(row.size()));
    }
  }
  // The first line is ready once it is known how far it may be wrapped.
  while (!lines_.empty() && wrapped_lines() + 1 < lines_.size()) read_head();
}

// The rest of a wrapped line, and the line under a wall header, get the host and time of the line
// before them.
void LineReader::inherit_origin(Line& line) {
  if (line.host_is_guess && lines_to_inherit_ > 0 && !origin_.time.empty() &&
      line.host != origin_.host) {
    line.text.insert(0, std::exchange(line.host, {}) + ": ");
    line.host_is_guess = false;
  }
  if (!line.host.empty() || !line.time.empty()) {
    origin_.host = line.host;
    origin_.time = line.time;
    origin_had_text_ = !line.text.empty();
    lines_to_inherit_ = kMaxWrappedLines;
  } else if (lines_to_inherit_ > 0 && !line.text.empty() &&
             !(line.starts_message && origin_had_text_)) {
    line.host = origin_.host;
    line.time = origin_.time;
    --lines_to_inherit_;
  } else {
    lines_to_inherit_ = 0;
  }
}

std::size_t LineReader::wrapped_lines() const {
  std::size_t count = 0;
  while (count < kMaxWrappedLines && count + 1 < lines_.size() &&
         continues(lines_[0], lines_[count + 1])) {
    ++count;
  }
  return count;
}

// Where one line holds many messages, searching all its rows for each of them would cost many times
// what separate lines do. The start is enough if the message ends well within it.
std::optional<RuleMatch> LineReader::match_near_start(std::string& text) const {
  constexpr std::size_t kFirstWindowBytes = 384;
  for (std::size_t size = kFirstWindowBytes; size < text.size() / 2; size *= 4) {
    const auto window = std::string_view(text).substr(0, size);
    auto match = catalogue_.match(window, {writer_, lines_[0].text.size(), false});
    if (!match || match->span.end > size / 2) continue;
    // Details may stand anywhere before the next message.
    if (!match->rule->details.empty() &&
        !catalogue_.match(window.substr(match->span.end), {writer_, std::string::npos, false})) {
      continue;
    }
    text.resize(size);
    return match;
  }
  return std::nullopt;
}

std::optional<RuleMatch> LineReader::match_head(std::size_t wrapped, std::string& text) {
  Line& head = lines_[0];
  text = head.text;
  for (std::size_t index = 1; index <= wrapped; ++index) (text += '\n') += lines_[index].text;
  if (head.is_rest && text.size() > kMaxRowBytes) {
    if (auto near = match_near_start(text)) return near;
  }
  auto match = catalogue_.match(text, {writer_, head.text.size(), !head.is_rest});
  if (!head.host_is_guess || (match && match->rule->role != RuleRole::kFallback)) return match;

  const std::string label = head.host + ": ";
  auto labelled = catalogue_.match(label + text, {writer_, head.host.size(), false});
  if (!labelled) return match;
  text.insert(0, label);
  head.text.insert(0, label);
  if (origin_.host == head.host) lines_to_inherit_ = 0;
  for (std::size_t index = 0; index <= wrapped; ++index) lines_[index].host.clear();
  return labelled;
}

// A terminal breaks lines within words. This joins its rows if the result matches a rule.
bool LineReader::glue_terminal_rows(std::size_t wrapped) {
  std::string glued = lines_[0].text;
  std::size_t rows = 0;
  for (; rows < wrapped && is_terminal_width(lines_[rows].width); ++rows) {
    if (catalogue_.match(lines_[rows + 1].text, {writer_, std::string::npos, false})) break;
    glued += lines_[rows + 1].text;
  }
  if (rows == 0 || !catalogue_.match(glued, {writer_, lines_[0].text.size(), false})) return false;
  lines_[0].text = std::move(glued);
  lines_[0].width = 0;
  lines_[0].was_repaired = true;
  lines_.erase(lines_.begin() + 1, lines_.begin() + 1 + static_cast<std::ptrdiff_t>(rows));
  return true;
}

void LineReader::add_details(RuleMatch& match, std::string_view text) const {
  if (match.rule->details.empty()) return;
  // Details must not come from the next message.
  const auto rest = text.substr(match.span.end);
  if (const auto next = catalogue_.match(rest, {writer_, std::string::npos, false})) {
    text = text.substr(
        0, match.span.end + std::min(next->span.begin, rest.rfind('\n', next->span.begin)));
  }
  for (const auto& detail : match.rule->details) detail.find(text, text.size(), match.fields);
}

void LineReader::read_head() {
  const std::size_t wrapped = wrapped_lines();
  std::string text;
  auto match = match_head(wrapped, text);
  if (!match && glue_terminal_rows(wrapped)) return;
  const Line& head = lines_[0];
  if (!match) {
    if (!head.is_rest) events_.count_line(head);
    events_.add_text(head, text, head.text.size());
    if (!head.is_rest) events_.quote_if_unused(head);
    lines_.pop_front();
    return;
  }
  const Span span = match->span;
  if (head.was_repaired || span.end > head.text.size()) has_repaired_ = true;
  add_details(*match, text);
  events_.add_text(head, std::string_view(text).substr(0, span.begin), span.begin);
  events_.add_match(head, std::move(*match), text, false);
  use_up(span.end);
}

void LineReader::use_up(std::size_t length) {
  while (length >= lines_[0].text.size()) {
    const std::size_t size = lines_[0].text.size();
    lines_.pop_front();
    if (length <= size + 1) return;
    length -= size + 1;
  }
  Line& rest = lines_[0];
  rest.text = std::string(trim(std::string_view(rest.text).substr(length)));
  rest.is_rest = true;
  rest.starts_message = rest.host_is_guess = false;
  rest.width = 0;
}

}  // namespace stepmortem
