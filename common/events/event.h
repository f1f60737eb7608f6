#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/result.h"
#include "common/events/event_writer.h"

namespace stepmortem {

struct Event {
  std::string type;
  EventOrigin origin;
  std::int64_t sequence = 0;
  Duration time{};
  Duration uptime{};
  std::optional<int> restart;
  Json json;  // The whole event, with any keys that this version does not know.
};

// The error's code is ENOTSUP for an event of a newer format.
Result<Event> parse_event(std::string_view line);

// Events, and a sentence for each part of the input that could not be used.
struct Events {
  std::vector<Event> list;
  std::vector<std::string> notes;
};

// Adds the events on `fd` to `events`, and skips damaged lines with one note that names `source`.
void read_events(int fd, std::string_view source, Events& events);

}  // namespace stepmortem
