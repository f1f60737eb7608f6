// Joins matched lines into events. input/log_scanner.h describes the stages of reading a log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/logs/call_trace.h"
#include "common/logs/catalogue/catalogue.h"
#include "common/logs/error_lines.h"
#include "common/logs/input/prefix.h"
#include "common/logs/traceback.h"

namespace stepmortem {

// An event is one thing that happened, however many lines the log has about it.
struct LogEvent {
  const Rule* rule = nullptr;   // This is the most severe of the rules that matched its lines.
  const Rule* cause = nullptr;  // It knows the error that this one carries, in the field `because`.
  Fields fields;
  std::string host;
  std::string time;
  std::string evidence;  // This is the text that the rule matched.
  std::vector<std::string> call_trace;
  std::optional<long> slurm_task, rank;  // These come from the labels of its first line.
  // This is the number of its last line. Lines that were skipped do not count.
  std::uint64_t line = 0;
  bool is_conclusive = false;
  std::uint64_t count = 1;
  std::uint64_t skipped = 0;  // This part of `count` comes from lines such as "Skipped 5 previous".
};

using EventSink = std::function<void(LogEvent&&)>;

// Joins the lines of each event, keeping hosts and tasks apart where their lines are mixed. Events
// reach the sink in the order in which they began.
//
// When the writer is known, that is, on a node, an event that can drain is dropped unless the
// kernel itself printed a conclusive message of it.
class EventBuilder {
 public:
  EventBuilder(Writer writer, EventSink sink) : writer_(writer), sink_(std::move(sink)) {}

  // Without this, no line is quoted, and no message carries its cause.
  void quote_into(ErrorLines& errors) { errors_ = &errors; }

  // `is_kernel_record` must be true only if `text` is a whole record that the kernel itself wrote.
  void add_match(const LogLine& line, RuleMatch match, std::string_view text,
                 bool is_kernel_record);
  // Counts a line that no rule matched.
  void count_line(const LogLine& line);
  // Looks for an open event's fields and frames in text that no rule matched. The first
  // `own_length` bytes are from this line, and the rest from the lines that it may be wrapped over.
  void add_text(const LogLine& line, std::string_view text, std::size_t own_length);

  // Call this after those two. It quotes the line, unless an event has used it.
  void quote_if_unused(const LogLine& line);

  std::uint64_t lines_counted() const { return line_number_; }

  // Returns whether the next line may belong to an event.
  bool has_open_events() const { return !open_.empty(); }
  // Returns false if a raw line cannot be from the host of any open event.
  bool may_concern(std::string_view line) const;
  // Returns whether an event of one of these rules has not reached the sink yet.
  bool holds_any(const std::vector<std::string>& rule_names) const;

  void flush();

 private:
  struct OpenEvent {
    LogEvent event;
    std::string task;
    std::vector<const Rule*> rules;
    CallTrace trace;
    Traceback traceback;
    bool awaits_text = false;  // It waits for a line that matches its rule's `wraps`.
    // It takes fields and frames from this many more lines of its host and task.
    std::size_t lines = 0;
    // Its host and task have printed this many lines since it last grew.
    std::size_t idle_lines = 0;
    std::uint64_t last_line = 0;  // It last grew at this line of the whole log.
    bool is_last_message = true;  // Its host and task have begun no other message since.
  };

  bool is_open(const OpenEvent& open) const;
  template <typename Test>
  OpenEvent* latest(const LogLine& line, const Test& test);
  OpenEvent& begin_event(const LogLine& line);
  OpenEvent* find_event_for(const LogLine& line, const RuleMatch& match);
  OpenEvent* finish_wrapper(const LogLine& line);
  bool is_quoted_source(const LogLine& line, const RuleMatch& match);
  void add_one_match(const LogLine& line, RuleMatch match, std::string_view text,
                     bool is_kernel_record);
  void carry_cause(const LogLine& line, LogEvent& event);
  void add_repeats(const LogLine& line, const Fields& fields);
  void advance(const LogLine& line, bool is_new_message);
  void note_growth(OpenEvent& open) const;
  void close_first();

  Writer writer_;
  EventSink sink_;
  ErrorLines* errors_ = nullptr;
  std::deque<OpenEvent> open_;
  std::uint64_t line_number_ = 0;
};

}  // namespace stepmortem
