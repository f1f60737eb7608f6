#include "common/logs/input/log_scanner.h"

#include <algorithm>

#include "common/logs/input/stamp.h"

namespace stepmortem {
namespace {

// A key may be in any line of a wrapped message, and the line after those must be seen too.
constexpr std::size_t kContextLines = LineReader::kMaxWrappedLines + 1;
constexpr std::size_t kBytesToTuneOn = std::size_t{32} << 10;

// Returns the start of the line that is kContextLines - 1 above the one at `position`, or `floor`
// if that is later.
std::size_t context_start(std::string_view block, std::size_t floor, std::size_t position) {
  for (std::size_t line = 0; line < kContextLines; ++line) {
    const void* newline = memrchr(block.data() + floor, '\n', position - floor);
    if (!newline) return floor;
    position = static_cast<std::size_t>(static_cast<const char*>(newline) - block.data());
  }
  return position + 1;
}

}  // namespace

LogScanner::LogScanner(const Catalogue& catalogue, Writer writer, EventSink sink,
                       LineDecoder decode)
    : catalogue_(catalogue),
      decode_(decode),
      events_(writer, std::move(sink)),
      reader_(catalogue, writer, events_) {}

void LogScanner::quote_into(ErrorLines& errors) {
  errors_ = &errors;
  events_.quote_into(errors);
}

void LogScanner::feed(std::string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kMaxLineBytes))) {
    take_text(filter_.clean(bytes.substr(0, kMaxLineBytes)));
  }
}

void LogScanner::finish() {
  if (!held_.empty()) read_held_line();
  reader_.flush();
  events_.flush();
}

std::string LogScanner::notice() const {
  if (cut_lines_ == 0) return "";
  return format("{} cut at the limit of {} KiB", count_of(cut_lines_, "line"), kMaxLineBytes >> 10);
}

void LogScanner::take_text(std::string_view text) {
  // No slice is longer than the limit, so every line that is too long passes through hold().
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), kMaxLineBytes))) {
    const auto slice = text.substr(0, kMaxLineBytes);
    const auto first_end = slice.find('\n');
    hold(slice.substr(0, first_end));
    if (first_end == slice.npos) continue;
    read_held_line();
    const auto last_end = slice.rfind('\n');
    read_lines(slice.substr(first_end + 1, last_end - first_end));
    hold(slice.substr(last_end + 1));
  }
}

void LogScanner::hold(std::string_view start_of_line) {
  const std::size_t room = kMaxLineBytes - held_.size();
  held_ += start_of_line.substr(0, room);
  held_is_cut_ = held_is_cut_ || start_of_line.size() > room;
}

void LogScanner::read_held_line() {
  cut_lines_ += std::exchange(held_is_cut_, false);
  read_lines(held_ += '\n');
  held_.clear();
}

std::vector<KeyFilter::Hit> LogScanner::find_keys(std::string_view block) {
  if (!tuned_keys_ && bytes_to_read_ == 0 && block.size() >= kBytesToTuneOn) {
    tuned_keys_ = catalogue_.keys().tuned_to(block);
  }
  auto hits = (tuned_keys_ ? *tuned_keys_ : catalogue_.keys()).find(block);
  std::sort(hits.begin(), hits.end(),
            [](const auto& left, const auto& right) { return left.position < right.position; });
  return hits;
}

bool LogScanner::is_unneeded_recovery(const KeyFilter::Hit& hit, std::string_view block) const {
  const Rule& rule = catalogue_.rules()[hit.owner];
  if (!tally_ || rule.role != RuleRole::kRecovery || lines_until_matched_ > 0 ||
      events_.holds_any(rule.clears))
    return false;
  const void* before = memrchr(block.data(), '\n', hit.position);
  const std::size_t start =
      before ? static_cast<std::size_t>(static_cast<const char*>(before) - block.data()) + 1 : 0;
  return !tally_->may_recover(rule, block.substr(start, block.find('\n', hit.position) - start));
}

// Returns the end of the block if there is none, or none is wanted.
std::size_t LogScanner::find_next_alarm(std::string_view block, std::size_t from) {
  if (!errors_ || !errors_->wants_more() || alarms_left_ == 0) return block.size();
  const std::size_t found = find_alarming_word(block.substr(from));
  if (found == block.npos) return block.size();
  --alarms_left_;
  return from + found;
}

// Every line of `block` ends in a line break.
void LogScanner::read_lines(std::string_view block) {
  const auto hits = find_keys(block);
  auto hit = hits.begin();
  std::optional<std::size_t> alarm;
  for (std::size_t position = 0; position < block.size();) {
    if (bytes_to_read_ == 0 && alarm < position) alarm = find_next_alarm(block, position);
    if (lines_to_read_ == 0 && bytes_to_read_ == 0 && !events_.has_open_events()) {
      while (hit != hits.end() && is_unneeded_recovery(*hit, block)) ++hit;
      // The last lines are read too, in case the next block starts with a key.
      const auto next_key = hit != hits.end() ? hit->position : block.size() - 1;
      const auto start = context_start(block, position, std::min(next_key, *alarm));
      if (start > position) {
        reader_.flush();
        events_.flush();
      }
      position = start;
      lines_to_read_ = kContextLines;
    }
    const std::size_t end = block.find('\n', position);
    lines_until_matched_ -= lines_until_matched_ > 0;
    bool has_key = alarm >= position && alarm < end;
    for (; hit != hits.end() && hit->position < end; ++hit) {
      has_key = has_key || !is_unneeded_recovery(*hit, block);
      if (catalogue_.rules()[hit->owner].role != RuleRole::kRecovery)
        lines_until_matched_ = kContextLines + 1;
    }
    if (has_key) lines_to_read_ = kContextLines + 1;
    const auto line = block.substr(position, end - position);
    if (has_key || !skip_if_unrelated(line, block.substr(end + 1))) read_line(line);
    lines_to_read_ -= lines_to_read_ > 0;
    position = end + 1;
  }
}

// A line is a whole message if it and the next both start with a time stamp. If it has no key, it
// matters only to an open event of its host. Returns whether the line was skipped.
bool LogScanner::skip_if_unrelated(std::string_view line, std::string_view after) {
  if (bytes_to_read_ > 0 || calendar_length(line) == 0 || calendar_length(after) == 0) return false;
  reader_.flush();
  if (events_.may_concern(line)) return false;
  events_.count_line({});
  return true;
}

void LogScanner::read_line(std::string_view line) {
  decode_ ? decode_(line, reader_) : reader_.add(line);
  bytes_to_read_ -= std::min(bytes_to_read_, line.size() + 1);
  if (reader_.take_repaired()) bytes_to_read_ = kFullReadingBytes;
}

}  // namespace stepmortem
