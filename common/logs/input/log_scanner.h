// Reads a log in four stages. Take this line as an example:
//
// "Mar 4 10:11:12 cn7 kernel: LNetError: Timed out RDMA with 10.0.0.1@o2ib (52)"
//
// LogScanner searches whole blocks of text for the rules' keys, which are plain texts such as
// "Timed out RDMA", and passes on the lines near a key. LineReader takes off the prefix, which
// gives the host cn7 and the time. It then matches the rest against the rules, which gives the
// field `peer`.
//
// EventBuilder keeps the event open for some lines, because a call trace or a line such as "Skipped
// 5 previous similar messages" may follow. Tally counts the event together with all others of that
// rule and peer. At the end, to_findings() makes one finding of each such group.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/logs/event_builder.h"
#include "common/logs/input/control_filter.h"
#include "common/logs/input/line_reader.h"
#include "common/logs/tally.h"

namespace stepmortem {

// A decoder is called with each raw line that is not skipped, and adds to `reader` the lines that
// it stands for.
using LineDecoder = void (*)(std::string_view raw, LineReader& reader);

// Reads one log, in pieces of any size, and hands its events to a sink.
//
// It skips the lines that are not near one of the catalogue's keys. Damage can hide a key, so the
// start of a log is read in full, and so is what follows a message that had to be repaired.
class LogScanner {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{256} << 10;
  static constexpr std::size_t kFullReadingBytes = std::size_t{512} << 10;

  LogScanner(const Catalogue& catalogue, Writer writer, EventSink sink,
             LineDecoder decode = nullptr);
  LogScanner(const LogScanner&) = delete;
  LogScanner& operator=(const LogScanner&) = delete;

  // Pass the tally that the sink fills. The scanner can then skip recoveries that end no fault in
  // it.
  void consult(const Tally& tally) { tally_ = &tally; }

  // Lines that sound like errors are then passed to `errors`. They are searched for in the parts
  // that are skipped too, until there are enough.
  void quote_into(ErrorLines& errors);
  // Nothing is skipped in the next kFullReadingBytes.
  void read_in_full() { bytes_to_read_ = kFullReadingBytes; }

  void feed(std::string_view bytes);
  void finish();

  // Lines are counted as in LogEvent::line, which leaves out those that were skipped.
  std::uint64_t lines_taken() const { return events_.lines_counted() + reader_.lines_held(); }

  // Returns a text that says how many lines were cut at kMaxLineBytes, or an empty one if none was.
  std::string notice() const;

 private:
  void take_text(std::string_view text);
  void hold(std::string_view start_of_line);
  void read_held_line();
  std::vector<KeyFilter::Hit> find_keys(std::string_view block);
  bool is_unneeded_recovery(const KeyFilter::Hit& hit, std::string_view block) const;
  std::size_t find_next_alarm(std::string_view block, std::size_t from);
  void read_lines(std::string_view block);
  bool skip_if_unrelated(std::string_view line, std::string_view after);
  void read_line(std::string_view line);

  const Catalogue& catalogue_;
  LineDecoder decode_;
  const Tally* tally_ = nullptr;
  const ErrorLines* errors_ = nullptr;
  // A solver may print the word "error" on every line, and each such line has to be parsed.
  std::size_t alarms_left_ = 20000;
  std::optional<KeyFilter> tuned_keys_;
  ControlFilter filter_;
  EventBuilder events_;
  LineReader reader_;

  std::string held_;  // This is the start of a line whose end has not come yet.
  bool held_is_cut_ = false;
  std::size_t cut_lines_ = 0;
  std::size_t lines_to_read_ = 0;
  // After this many more lines, the last line with a fault's key has surely been matched.
  std::size_t lines_until_matched_ = 0;
  std::size_t bytes_to_read_ = kFullReadingBytes;
};

}  // namespace stepmortem
