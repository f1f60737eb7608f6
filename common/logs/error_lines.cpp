#include "common/logs/error_lines.h"

#include <cctype>

#include "common/base/secrets.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLongestQuote = 240;
constexpr std::size_t kMostShapes = 512;
constexpr std::uint64_t kEnoughLines = 2000;
constexpr std::size_t kMostLinesJoined = 2;
// A banner may have a rule and blank lines between its heading and its text.
constexpr std::uint64_t kLinesToText = 7;
constexpr std::uint64_t kLinesToCause = 40;
constexpr std::uint64_t kLinesOfAdvice = 40;
constexpr std::string_view kDashes = "------------------------------------------------------------";

bool is_letter(char byte) {
  return std::isalpha(byte & 0xff) != 0;
}

// Banners frame their text with such marks.
std::string_view without_frame(std::string_view text) {
  constexpr std::string_view kMarks = " |*#%=!";
  text.remove_prefix(std::min(text.find_first_not_of(kMarks), text.size()));
  return text.substr(0, text.find_last_not_of(" |*#%=") + 1);
}

// A heading such as "Fatal error:" gives no reason itself.
bool is_heading(std::string_view text) {
  return ends_with(text, ":") || !has_words(text) ||
         (words(text).size() <= 2 && alarm_of(text) >= Alarm::kError && !contains(text, ": "));
}

// Libraries wrap their messages at about 72 columns.
bool is_wrapped(std::string_view text, std::string_view next) {
  const auto first_word = next.substr(0, next.find(' '));
  return text.size() >= 56 && text.size() <= 80 && (is_letter(text.back()) || text.back() == ',') &&
         std::islower(next[0] & 0xff) && is_alphanumeric(first_word, ",.'") &&
         first_word.find_first_of("0123456789") == first_word.npos;
}

// A word with a digit is a number, an address, or a name that differs from rank to rank.
std::string shape_of(std::string_view text) {
  std::string shape;
  for (const auto word : words(text.substr(0, kLongestQuote)))
    shape.append(word.find_first_of("0123456789") == word.npos ? word : "#") += ' ';
  return shape;
}

bool may_be_same_rank(const LogLine& one, const LogLine& other) {
  return one.task.empty() || other.task.empty() || one.task == other.task;
}

}  // namespace

void ErrorLines::begin_log(std::string file) {
  close_open_line();
  latest_.clear();
  dashes_at_ = advice_until_ = 0;
  file_ = std::move(file);
}

void ErrorLines::add(const LogLine& line, std::uint64_t number) {
  if (starts_with(line.text, kDashes)) {
    dashes_at_ = number;
    advice_until_ = 0;
  }
  if (number <= advice_until_ || (open_ && continue_open_line(line, number))) return;
  close_open_line();
  const Alarm alarm = alarm_of(line.text);
  if (alarm == Alarm::kNone) return;
  open_ = {line, alarm, line.repeats, number, number, line.time, file_};
  last_joined_ = open_->line.text = without_frame(line.text);
  // In "collect2: error: ...", what looks like the label of pdsh is the name of a program.
  if (line.host_is_guess) open_->line.text.insert(0, std::exchange(open_->line.host, {}) + ": ");
  lines_joined_ = 0;
}

bool ErrorLines::continue_open_line(const LogLine& line, std::uint64_t number) {
  std::string& text = open_->line.text;
  const auto next = without_frame(line.text);
  const bool awaits_text = is_heading(text) && number - open_->last_number <= kLinesToText;
  if (!has_words(next)) return awaits_text;
  const bool follows_at_once = number == open_->last_number + 1 && !line.starts_message;
  if (lines_joined_ == kMostLinesJoined || line.task != open_->line.task ||
      !(awaits_text || (follows_at_once && is_wrapped(last_joined_, next))) ||
      is_closing_line(next))
    return false;
  text = has_words(text) ? format("{} {}", text, next) : std::string(next);
  open_->last_number = number;
  last_joined_ = next;
  ++lines_joined_;
  return true;
}

void ErrorLines::close_open_line() {
  if (!open_) return;
  ErrorLine error = *std::exchange(open_, std::nullopt);
  if (!has_words(error.line.text)) return;
  remember(error);
  const auto [entry, is_new] = by_shape_.try_emplace(shape_of(error.line.text), ++seen_, error);
  if (!is_new) {
    entry->second.second.count += error.count;
    entry->second.second.last_number = error.last_number;
    entry->second.second.last_time = error.last_time;
  }
  if (by_shape_.size() <= kMostShapes) return;
  // The end of a log matters most, so the oldest of the faintest makes room.
  const auto weight = [](const auto& one) {
    return std::pair(one.second.second.alarm, one.second.first);
  };
  by_shape_.erase(std::min_element(by_shape_.begin(), by_shape_.end(),
                                   [&](auto& a, auto& b) { return weight(a) < weight(b); }));
}

void ErrorLines::add_known(const LogLine& line, std::uint64_t number, const Rule& rule) {
  close_open_line();
  if (dashes_at_ > 0 && number == dashes_at_ + 1) advice_until_ = number + kLinesOfAdvice;
  has_known_fault_ |= rule.severity != Severity::kInfo;
  const Role role = kind_named(rule.kind).role;
  const bool gives_reason = role == Role::kCause || role == Role::kSymptom ||
                            role == Role::kError || rule.kind == kind::kErrorLine;
  if (gives_reason && !rule.carries)
    remember({line, Alarm::kError, 1, number, number, "", "", &rule});
}

void ErrorLines::remember(const ErrorLine& error) {
  if (error.alarm > Alarm::kFaint) latest_.push_back(error);
  if (latest_.size() > kLinesToCause) latest_.pop_front();
}

const ErrorLine* ErrorLines::find_cause(const LogLine& line, std::uint64_t number) {
  close_open_line();
  const auto weight = [](const ErrorLine& one) {
    return std::pair(one.rule && one.rule->severity != Severity::kInfo, one.alarm >= Alarm::kError);
  };
  const ErrorLine* cause = nullptr;
  for (const auto& error : latest_) {
    if (number - error.last_number <= kLinesToCause && may_be_same_rank(error.line, line) &&
        (!cause || weight(error) >= weight(*cause)))
      cause = &error;
  }
  return cause;
}

bool ErrorLines::wants_more() const {
  return !has_known_fault_ && seen_ < kEnoughLines;
}

std::vector<ErrorLine> ErrorLines::take() {
  close_open_line();
  auto entries = values_of(std::exchange(by_shape_, {}));
  sort_by(entries, [](const auto& entry) { return entry.first; });
  return transformed(entries, [](auto& entry) { return std::move(entry.second); });
}

bool has_words(std::string_view text) {
  const auto begins_word = [](char one, char next) {
    return one != next && is_letter(one) && is_letter(next);
  };
  return std::adjacent_find(text.begin(), text.end(), begins_word) != text.end();
}

std::string as_quote(std::string_view text) {
  return cut_at_word(mask_secrets(text), kLongestQuote);
}

Finding to_finding(const ErrorLine& error) {
  Finding finding(kind::kErrorLine, as_quote(error.line.text),
                  "No rule knows this line. Search for its words, or ask the program's author.");
  finding.count = error.count;
  Json& fields = finding.fields;
  fields["alarm"] = static_cast<int>(error.alarm);
  if (error.count == 1) put(fields, "hosts", error.line.host);
  put(fields, "first", error.line.time);
  put(fields, "last", error.last_time);
  if (error.count == 1 && error.line.slurm_task)
    fields["from_tasks"] = std::to_string(*error.line.slurm_task);
  if (error.count == 1 && error.line.rank) fields["from_ranks"] = std::to_string(*error.line.rank);
  if (!error.file.empty()) fields["files"].push_back(error.file);
  if (says_something_is_missing(error.line.text)) fields["missing"] = true;
  if (says_something_is_out_of_reach(error.line.text)) fields["out_of_reach"] = true;
  return finding;
}

std::vector<ErrorLine> choose_likeliest(std::vector<ErrorLine> errors, std::size_t most) {
  // What a program prints again and again, from start to end, has not stopped it.
  const auto is_routine = [](const ErrorLine& one) {
    return one.count >= 10 && one.last_number - one.first_number > 3 * one.count;
  };
  const auto weight = [&](const ErrorLine& one) {
    return std::pair(one.alarm > Alarm::kFaint && !is_routine(one), one.alarm);
  };
  if (errors.empty()) return errors;
  const auto* last = &errors.back();
  for (const auto& error : errors) {
    if (weight(error).first) last = &error;
  }
  // The first error is most often the cause, but a long log has many that were survived. So the
  // last one always gets a place.
  const ErrorLine closing = *last;
  sort_by(errors, weight, std::greater<>());
  if (weight(errors.front()).first) erase_if(errors, [&](auto& one) { return !weight(one).first; });
  errors.resize(std::min(errors.size(), most));
  if (!any_of(errors, [&](const ErrorLine& one) { return one.line.text == closing.line.text; }))
    errors.back() = closing;
  return errors;
}

}  // namespace stepmortem
