#include "common/logs/event_builder.h"

#include "common/logs/decode.h"
#include "common/logs/input/stamp.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxOpenEvents = 256;
constexpr std::size_t kMaxEvidenceBytes = 500;
// An event stays open for at least this many lines of its own host and task. The second limit
// allows for lines that others print in between.
constexpr std::size_t kOwnLinesToWait = 8;
constexpr std::size_t kOtherLinesToWait = 16;
// Some kernel messages start with a task's name, which a user chooses.
constexpr std::size_t kMaxTaskName = 15;

// An example is "NAME[PID]: segfault at ... in FILE", where the user has chosen FILE too.
bool starts_with_task(std::string_view text) {
  for (std::size_t at = 0; at <= kMaxTaskName && at < text.size(); ++at) {
    if (shape_length(text.substr(at), "[#]") != 0) return true;
  }
  return false;
}

bool differ_in(std::string_view name, const Fields& left, const Fields& right) {
  const auto one = field(left, name);
  const auto other = field(right, name);
  return !one.empty() && !other.empty() && one != other;
}

bool can_join(const LogEvent& event, const RuleMatch& match) {
  const auto differs = [&](std::string_view name) {
    return differ_in(name, event.fields, match.fields);
  };
  const auto& theirs = event.rule->same;
  const auto& ours = match.rule->same;
  return has(match.rule->follows, event.rule->kind) && !differs("pid") &&
         !any_of(theirs, differs) && !any_of(ours, differs);
}

// Adds all of `found` or none of it. Otherwise the module of a second instruction pointer could be
// taken for that of the first.
bool add_consistent(Fields& fields, Fields& found) {
  normalise_fields(found);
  for (const auto& entry : found) {
    if (differ_in(entry.first, fields, found)) return false;
  }
  fields.merge(found);
  return true;
}

std::string evidence_of(std::string_view text, const Span& span) {
  std::string evidence(text.substr(span.begin, std::min(span.end - span.begin, kMaxEvidenceBytes)));
  std::replace(evidence.begin(), evidence.end(), '\n', ' ');
  return evidence;
}

}  // namespace

bool EventBuilder::is_open(const OpenEvent& open) const {
  return open.idle_lines <= std::max(open.lines, kOwnLinesToWait) &&
         line_number_ - open.last_line <= 2 * open.lines + kOtherLinesToWait;
}

template <typename Test>
EventBuilder::OpenEvent* EventBuilder::latest(const LogLine& line, const Test& test) {
  for (auto open = open_.rbegin(); open != open_.rend(); ++open) {
    if (open->event.host == line.host && (line.task.empty() || open->task == line.task) &&
        is_open(*open) && test(*open)) {
      return &*open;
    }
  }
  return nullptr;
}

EventBuilder::OpenEvent& EventBuilder::begin_event(const LogLine& line) {
  OpenEvent& open = open_.emplace_back();
  open.task = line.task;
  open.event.host = line.host;
  open.event.time = line.time;
  open.event.count = line.repeats;
  open.event.slurm_task = line.slurm_task;
  open.event.rank = line.rank;
  return open;
}

// Returns the event that the match belongs to, or null if it begins a new one.
EventBuilder::OpenEvent* EventBuilder::find_event_for(const LogLine& line, const RuleMatch& match) {
  const Rule& rule = *match.rule;
  return latest(line, [&](const OpenEvent& earlier) {
    if (rule.role != RuleRole::kFrame)
      return !has(earlier.rules, &rule) && can_join(earlier.event, match);
    const Rule* theirs = earlier.event.rule;
    return earlier.awaits_text && earlier.idle_lines <= earlier.lines &&
           (theirs == &rule || theirs->role == RuleRole::kIgnore ||
            (theirs->role == RuleRole::kFrame && theirs->carries));
  });
}

// Gives the line to the event that wraps it, if one does.
EventBuilder::OpenEvent* EventBuilder::finish_wrapper(const LogLine& line) {
  Fields found;
  OpenEvent* open = latest(line, [&](const OpenEvent& one) {
    const auto fits = [&](const Pattern& pattern) {
      return pattern.find(line.text, 1, found).has_value();
    };
    return one.awaits_text && one.idle_lines <= one.lines && any_of(one.event.rule->wraps, fits);
  });
  if (!open) return nullptr;
  open->awaits_text = false;
  open->event.fields.merge(found);
  if (open->event.rule->role == RuleRole::kFrame)
    open->event.evidence = evidence_of(line.text, {0, line.text.size()});
  note_growth(*open);
  return open;
}

// Python prints a frame's source line under it. That line is no error, even if it reads: raise
// OSError("No space left on device")
bool EventBuilder::is_quoted_source(const LogLine& line, const RuleMatch& match) {
  const auto is_under_frame = [](const OpenEvent& one) {
    return one.awaits_text && one.idle_lines == 1 && one.event.rule->role == RuleRole::kFrame;
  };
  return match.rule->role != RuleRole::kFrame &&
         line.text.find_first_of("\"'") < match.span.begin && latest(line, is_under_frame);
}

void EventBuilder::add_match(const LogLine& line, RuleMatch match, std::string_view text,
                             bool is_kernel_record) {
  const auto beside = std::move(match.beside);
  if (beside) {
    // The built-in rule knows which device it is, and which messages are no fault of the node.
    const Rule& builtin = *beside->rule;
    match.fields.insert(beside->fields.begin(), beside->fields.end());
    const bool agrees =
        builtin.blame == match.rule->blame && builtin.severity >= match.rule->severity;
    match.fields[agrees ? "same_as" : "overruled_by"] = builtin.kind;
  }
  add_one_match(line, std::move(match), text, is_kernel_record);
  if (beside) add_one_match(line, *beside, text, is_kernel_record);
}

void EventBuilder::add_one_match(const LogLine& line, RuleMatch match, std::string_view text,
                                 bool is_kernel_record) {
  const Rule& rule = *match.rule;
  if (rule.role == RuleRole::kRepeat) add_repeats(line, match.fields);
  advance(line, true);
  OpenEvent* wrapper = rule.wraps.empty() ? finish_wrapper(line) : nullptr;
  if (wrapper && wrapper->event.rule->role == RuleRole::kIgnore) return;
  const bool is_ignored = rule.role == RuleRole::kIgnore && rule.wraps.empty();
  if (!wrapper && (rule.role == RuleRole::kRepeat || is_ignored || is_quoted_source(line, match)))
    return;

  normalise_fields(match.fields);
  OpenEvent* open = wrapper ? wrapper : find_event_for(line, match);
  if (!open) {
    open = &begin_event(line);
    open->awaits_text = !rule.wraps.empty();
    if (rule.carries) carry_cause(line, open->event);
  }
  if (errors_ && rule.role != RuleRole::kFrame) errors_->add_known(line, line_number_, rule);
  LogEvent& event = open->event;
  const bool is_more_severe =
      event.rule && rule.severity > event.rule->severity && rule.role != RuleRole::kFrame;
  if (!event.rule || wrapper || is_more_severe) {
    event.rule = &rule;
    event.evidence = evidence_of(text, match.span);
    event.is_conclusive = false;  // A real warning does not prove a more severe line beside it.
  }
  if (rule.role == RuleRole::kFrame)
    open->traceback.add(std::exchange(match.fields, {}), event.fields);
  event.fields.merge(match.fields);
  if (!has(open->rules, &rule)) open->rules.push_back(&rule);
  open->lines = std::max(open->lines, rule.lines);
  open->is_last_message = true;
  event.is_conclusive |= rule.severity == event.rule->severity && is_kernel_record &&
                         rule.conclusive && match.span.begin == 0 &&
                         match.span.end > kMaxTaskName && !starts_with_task(text);
  note_growth(*open);
}

void EventBuilder::carry_cause(const LogLine& line, LogEvent& event) {
  const ErrorLine* cause = errors_ ? errors_->find_cause(line, line_number_) : nullptr;
  if (!cause) return;
  event.fields["because"] = as_quote(cause->line.text);
  event.cause = cause->rule;
}

void EventBuilder::quote_if_unused(const LogLine& line) {
  if (!errors_) return;
  // Under a frame stands its source line. Behind a logger's prefix, the exception may stand there
  // too without having been recognised.
  const OpenEvent* user = latest(line, [&](const OpenEvent& one) {
    return one.last_line == line_number_ ||
           (one.awaits_text && one.idle_lines == 1 && alarm_of(line.text) < Alarm::kFatal);
  });
  if (!user) return errors_->add(line, line_number_);
  if (!user->awaits_text && user->event.rule->role == RuleRole::kFrame)
    errors_->add_known(line, line_number_, *user->event.rule);
}

void EventBuilder::add_repeats(const LogLine& line, const Fields& fields) {
  // Lustre names the code that it speaks of, except in messages meant for the console.
  const auto logged_by = field(fields, "logged_by");
  OpenEvent* open = latest(line, [&](const OpenEvent& earlier) {
    const auto theirs = field(earlier.event.fields, "logged_by");
    return logged_by.empty() || theirs.empty() ? earlier.is_last_message : logged_by == theirs;
  });
  if (!open) return;
  const auto count = parse_integer<std::uint32_t>(field(fields, "repeats")).value_or(0);
  open->event.count += count;
  open->event.skipped += count;
}

void EventBuilder::count_line(const LogLine& line) {
  advance(line, line.starts_message || starts_with(line.text, "Lustre") ||
                    starts_with(line.text, "LNet"));
  finish_wrapper(line);
}

void EventBuilder::add_text(const LogLine& line, std::string_view text, std::size_t own_length) {
  if (own_length == 0) return;
  OpenEvent* open = latest(
      line, [](const OpenEvent& one) { return one.lines > 0 && one.idle_lines <= one.lines; });
  if (!open) return;
  bool has_grown = false;
  bool has_trace = false;
  for (const Rule* rule : open->rules) {
    has_trace = has_trace || rule->has_trace;
    for (const auto& pattern : rule->later) {
      Fields found;
      if (pattern.find(text, own_length, found)) {
        const std::size_t known = open->event.fields.size();
        has_grown |= add_consistent(open->event.fields, found) && open->event.fields.size() > known;
      }
    }
  }
  if (has_trace) has_grown |= open->trace.add(text.substr(0, own_length));
  if (has_grown) note_growth(*open);
}

void EventBuilder::advance(const LogLine& line, bool is_new_message) {
  ++line_number_;
  for (auto& open : open_) {
    if (open.event.host != line.host || open.task != line.task) continue;
    ++open.idle_lines;
    open.is_last_message = open.is_last_message && !is_new_message;
  }
  while (!open_.empty() && (open_.size() >= kMaxOpenEvents || !is_open(open_.front()))) {
    close_first();
  }
}

void EventBuilder::note_growth(OpenEvent& open) const {
  open.idle_lines = 0;
  open.last_line = open.event.line = line_number_;
}

bool EventBuilder::may_concern(std::string_view line) const {
  return any_of(open_, [&](const OpenEvent& open) { return contains(line, open.event.host); });
}

bool EventBuilder::holds_any(const std::vector<std::string>& rule_names) const {
  return any_of(open_,
                [&](const OpenEvent& open) { return has(rule_names, open.event.rule->name); });
}

void EventBuilder::flush() {
  while (!open_.empty()) close_first();
}

void EventBuilder::close_first() {
  OpenEvent& open = open_.front();
  LogEvent& event = open.event;
  event.call_trace = open.trace.take_frames();
  // A message that names its host knows better than the prefix, which may be mpirun's host.
  if (auto named = event.fields.extract("host")) event.host = std::move(named.mapped());
  const Rule& rule = *event.rule;
  const bool is_whole =
      rule.role != RuleRole::kIgnore && (rule.needs.empty() || event.fields.count(rule.needs) > 0);
  // Users choose the names of processes and files, and the kernel prints those.
  const bool needs_proof =
      drains_on_kernel_line(rule.kind) || (rule.conclusive && !is_site_kind(rule.kind));
  const bool is_trusted = writer_ == Writer::kAny || event.is_conclusive || !needs_proof;
  if (is_whole && is_trusted) sink_(std::move(event));
  open_.pop_front();
}

}  // namespace stepmortem
