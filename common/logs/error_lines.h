// Collects the lines of a log that sound like errors and that no rule knows, so that they can be
// quoted. It also remembers the latest errors of any sort, to tell what led to an MPI_Abort.
#pragma once

#include <deque>
#include <map>

#include "common/findings/finding.h"
#include "common/logs/alarm.h"
#include "common/logs/catalogue/rule.h"
#include "common/logs/input/prefix.h"

namespace stepmortem {

// This stands for all lines that differ only in their numbers.
struct ErrorLine {
  LogLine line;  // It is the first of them, with the lines that continue it.
  Alarm alarm = Alarm::kNone;
  std::uint64_t count = 1;
  std::uint64_t first_number = 0, last_number = 0;  // Lines are counted as in LogEvent::line.
  std::string last_time, file;
  const Rule* rule = nullptr;  // Only find_cause() returns lines that a rule knows.
};

class ErrorLines {
 public:
  // `file` is given where several logs are read together.
  void begin_log(std::string file);
  // Takes each line that no rule has used, in order.
  void add(const LogLine& line, std::uint64_t number);
  // Takes each line that a rule has used.
  void add_known(const LogLine& line, std::uint64_t number, const Rule& rule);

  // Returns the error that the rank which prints `line` reported just before it, or null. An error
  // that a rule knows is preferred. The result is valid until the next call.
  const ErrorLine* find_cause(const LogLine& line, std::uint64_t number);

  // Returns false once a rule has found a fault, or enough lines have sounded like errors. The rest
  // of a large log is then not worth a search of its own.
  bool wants_more() const;

  // Returns them in the order of their first lines.
  std::vector<ErrorLine> take();

 private:
  bool continue_open_line(const LogLine& line, std::uint64_t number);
  void close_open_line();
  void remember(const ErrorLine& error);

  std::string file_;
  std::optional<ErrorLine> open_;  // The next lines may still continue it.
  std::string last_joined_;
  std::size_t lines_joined_ = 0;
  std::map<std::string, std::pair<std::uint64_t, ErrorLine>> by_shape_;  // With their order.
  std::deque<ErrorLine> latest_;
  std::uint64_t seen_ = 0;
  // Open MPI prints its help between two lines of dashes. If a rule knows the first sentence, the
  // rest is general advice.
  std::uint64_t dashes_at_ = 0, advice_until_ = 0;
  bool has_known_fault_ = false;
};

// Returns false for a rule, for numbers alone, and for letters that are drawn as in "EEEEE  RRRR".
bool has_words(std::string_view text);

// Returns the line without secrets, and cut to a length that a sentence can hold.
std::string as_quote(std::string_view text);

// Returns a finding of kind process.error_line, which has no blame.
Finding to_finding(const ErrorLine& error);

// Returns at most `most` of the lines, the likeliest cause first.
std::vector<ErrorLine> choose_likeliest(std::vector<ErrorLine> errors, std::size_t most);

}  // namespace stepmortem
