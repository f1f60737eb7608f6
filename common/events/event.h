// An event of any type, as it is read from a line. It keeps the keys that it does not know, so that
// `export`, the archive and `bundle` pass them on.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/events/event_writer.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

struct Event {
  template <typename Body>
  bool is() const {
    return type == Body::kType;
  }
  // Returns nothing if the event is of another type.
  template <typename Body>
  std::optional<Body> as() const {
    return is<Body>() ? std::optional(read_json<Body>(json)) : std::nullopt;
  }
  // The envelope's texts point into `json`.
  event::Envelope envelope() const { return read_json<event::Envelope>(json); }
  // Stores the envelope both in `json` and in the other members.
  void set_envelope(const event::Envelope& envelope);

  std::string type;
  EventOrigin origin;
  std::int64_t sequence = 0;
  Duration time{};
  Duration uptime{};
  std::optional<int> restart;
  Json json;  // The whole event, with any keys that this version does not know.
};

// Makes an event that has only the body's keys, and no envelope.
template <typename Body>
Event event_of(const Body& body) {
  return {std::string(Body::kType), {}, 0, {}, {}, {}, to_json(body)};
}

// Makes a complete event, for a caller that has no EventWriter.
template <typename Body>
Event make_event(event::Envelope envelope, const Body& body) {
  Event event = event_of(body);
  envelope.format = event::kFormat;
  envelope.type = Body::kType;
  event.set_envelope(envelope);
  return event;
}

template <typename Body>
Result<void> write_event(EventWriter& writer, const Body& body) {
  return writer.write(Body::kType, to_line(to_json(body)));
}

// Removes what precedes the object, such as the host name that clush or pdsh adds.
inline std::string_view without_prefix(std::string_view line) {
  return line.substr(std::min(line.find('{'), line.size()));
}
// Tests a line that one of our programs wrote, without the cost of parsing it. A string inside the
// line cannot fake a type, since its quotes would be escaped.
bool line_has_type(std::string_view line, std::string_view type);

// The error's code is ENOTSUP for an event of a newer format.
Result<Event> parse_event(std::string_view line);

// Events, and a sentence for each part of the input that could not be used.
struct Events {
  std::vector<Event> list;
  std::vector<std::string> notes;
};

struct SkippedLines {
  std::size_t damaged = 0;
  std::size_t newer = 0;
};
void describe_skipped(const SkippedLines& skipped, std::string_view source,
                      std::vector<std::string>& notes);

// A line over the size limit arrives cut, and so fails to parse.
using TakeLine = std::function<void(std::string_view line)>;
using ReadBytes = std::function<Result<std::size_t>(char* buffer, std::size_t size)>;
Result<void> for_each_line(const ReadBytes& read, std::string_view source, const TakeLine& take);
Result<void> for_each_line(int fd, std::string_view source, const TakeLine& take);

// Adds the events on `fd` to `events`, and skips damaged lines with one note that names `source`.
SkippedLines read_events(int fd, std::string_view source, Events& events);

// True for the plugin and the recorder, whose writers are named like "plugin-PID-UPTIME". They
// number their events from 0 and skip no number, so a gap shows that a line was lost.
bool numbers_its_events(std::string_view writer);

// True for the program of a step that mpirun started. Slurm's ranks then only number the nodes.
bool is_mpi_daemon(std::string_view program);

// Returns "42_7" for an array's task, "42+1" for a heterogeneous job's component, and otherwise "".
std::string alias_of(const event::StepStart& start);

// Calls `visit` with each list of frames in slurmstepd's crash, which it may change in place.
void for_each_stack_of_slurmstepd(Event& event, const std::function<void(Json& frames)>& visit);

}  // namespace stepmortem
