#include "common/events/event.h"

#include <unistd.h>

#include <cerrno>
#include <limits>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/events/event_types.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxInputSize = std::size_t{2} << 30;

// Hands each line to `take`. A line over the size limit arrives cut, and so fails to parse.
template <typename Take>
Result<void> for_each_line(int fd, std::string_view source, const Take& take) {
  std::string line;
  char buffer[16384];
  for (std::size_t total = 0; total < kMaxInputSize;) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
    if (got < 0) return errno_error("read", source);
    if (got == 0) {
      take(line);
      return {};
    }
    total += static_cast<std::size_t>(got);
    const auto pieces = split({buffer, static_cast<std::size_t>(got)}, '\n');
    for (const auto& piece : pieces) {
      if (line.size() <= event::kMaxLineSize) line += piece;
      if (&piece == &pieces.back()) break;
      take(line);
      line.clear();
    }
  }
  return Error{format("{} was read only up to {} bytes", source, kMaxInputSize)};
}

}  // namespace

Result<Event> parse_event(std::string_view line) {
  Event event;
  // Whatever ssh tools or editors put before the object is not ours.
  event.json = parse_object(line.substr(std::min(line.find('{'), line.size())));
  const Json& json = event.json;
  const auto version = integer_at(json, "format");
  if (version > event::kFormat) return Error{"an event of a newer format", ENOTSUP};
  const auto sequence = integer_at(json, "seq");
  event.type = text_at(json, "type");
  event.origin = {text_at(json, "node"), text_at(json, "boot"), text_at(json, "writer"), {}};
  if (!version || !sequence || event.type.empty() || event.origin.node.empty()) {
    return Error{"not an event"};
  }
  event.sequence = *sequence;
  event.time = clock_at(json, "time_us").value_or(Duration());
  event.uptime = clock_at(json, "uptime_us").value_or(Duration());
  event.restart = int_at(json, "restart");
  const auto job = integer_at(json, "job");
  if (job && *job > 0 && *job <= std::numeric_limits<std::uint32_t>::max()) {
    event.origin.step = {static_cast<std::uint32_t>(*job), text_at(json, "step"),
                         text_at(json, "stepd")};
  }
  return event;
}

void read_events(int fd, std::string_view source, Events& events) {
  std::size_t damaged = 0;
  std::size_t newer = 0;
  const auto done = for_each_line(fd, source, [&](std::string_view line) {
    if (trim(line).empty()) return;
    auto event = parse_event(line);
    if (event) {
      events.list.push_back(std::move(*event));
    } else {
      ++(event.error().code == ENOTSUP ? newer : damaged);
    }
  });
  if (!done) events.notes.push_back(done.error().message + ".");
  if (damaged > 0) {
    events.notes.push_back(format("Skipped {} of {}.", count_of(damaged, "damaged line"), source));
  }
  if (newer > 0) {
    events.notes.push_back(format("Skipped {} of {} in a newer format; upgrade stepmortem here.",
                                  count_of(newer, "event"), source));
  }
}

}  // namespace stepmortem
