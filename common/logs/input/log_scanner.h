// The way into the reading of a log. Text goes from here through LineReader, EventBuilder and
// Tally, and comes out of to_findings().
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
// start of a log is read in full, and so is what follows a message that had to be mended.
class LogScanner {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{256} << 10;
  static constexpr std::size_t kFullReadingBytes = std::size_t{512} << 10;

  LogScanner(const Catalogue& catalogue, Writer writer, EventSink sink,
             LineDecoder decode = nullptr);
  LogScanner(const LogScanner&) = delete;
  LogScanner& operator=(const LogScanner&) = delete;

  // The tally that the sink fills. It lets the scanner skip recoveries that end nothing there.
  void consult(const Tally& tally) { tally_ = &tally; }

  void feed(std::string_view bytes);
  void finish();

  // Counted as LogEvent::line is. Lines that were skipped are not among them.
  std::uint64_t lines_taken() const { return events_.lines_counted() + reader_.lines_held(); }

  // Says how many lines were cut at kMaxLineBytes; empty if none was.
  std::string notice() const;

 private:
  void take_text(std::string_view text);
  void hold(std::string_view start_of_line);
  void read_held_line();
  std::vector<KeyFilter::Hit> find_keys(std::string_view block);
  bool is_idle_recovery(const KeyFilter::Hit& hit, std::string_view block) const;
  void read_lines(std::string_view block);
  bool pass_over(std::string_view line, std::string_view after);
  void read_line(std::string_view line);

  const Catalogue& catalogue_;
  LineDecoder decode_;
  const Tally* tally_ = nullptr;
  std::optional<KeyFilter> tuned_keys_;
  ControlFilter filter_;
  EventBuilder events_;
  LineReader reader_;

  std::string held_;  // A line that has not ended yet.
  bool held_is_cut_ = false;
  std::size_t cut_lines_ = 0;
  std::size_t lines_to_read_ = 0;
  std::size_t lines_in_doubt_ =
      0;  // Until the last line with a fault's key has surely been matched.
  std::size_t bytes_to_read_ = kFullReadingBytes;
};

}  // namespace stepmortem
