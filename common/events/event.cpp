#include "common/events/event.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace stepmortem {
namespace {

constexpr std::uint64_t kMaxInputSize = std::uint64_t{16} << 30;

void take_envelope(const event::Envelope& envelope, Event& event) {
  using Text = std::string;
  event.type = envelope.type;
  event.origin = {Text(envelope.node), Text(envelope.boot), Text(envelope.writer), {}};
  if (envelope.job != 0)
    event.origin.step = {envelope.job, Text(envelope.step), Text(envelope.stepd)};
  event.sequence = envelope.sequence.value_or(0);
  event.time = envelope.time;
  event.uptime = envelope.uptime;
  event.restart = envelope.restart;
}

}  // namespace

Result<void> for_each_line(const ReadBytes& read, std::string_view source, const TakeLine& take) {
  std::string begun;
  const auto extend = [&](std::string_view piece) -> const std::string& {
    return begun.size() <= event::kMaxLineSize ? begun.append(piece) : begun;
  };
  char buffer[1 << 16];
  for (std::uint64_t total = 0; total < kMaxInputSize;) {
    const auto got = read(buffer, sizeof buffer);
    if (!got) return got.error();
    if (*got == 0) {
      take(begun);
      return {};
    }
    total += *got;
    std::string_view rest(buffer, *got);
    for (auto end = rest.find('\n'); end != rest.npos; end = rest.find('\n')) {
      take(begun.empty() ? rest.substr(0, end) : std::string_view(extend(rest.substr(0, end))));
      begun.clear();
      rest.remove_prefix(end + 1);
    }
    extend(rest);
  }
  return Error{format("{} is larger than {} GiB", source, kMaxInputSize >> 30)};
}

Result<void> for_each_line(int fd, std::string_view source, const TakeLine& take) {
  const auto read_bytes = [&](char* buffer, std::size_t size) -> Result<std::size_t> {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer, size));
    if (got < 0) return errno_error("read", source);
    return static_cast<std::size_t>(got);
  };
  return for_each_line(read_bytes, source, take);
}

void Event::set_envelope(const event::Envelope& envelope) {
  take_envelope(envelope, *this);
  json.update(to_json(envelope));
}

bool line_has_type(std::string_view line, std::string_view type) {
  return contains(line, format(R"("type":"{}")", type));
}

Result<Event> parse_event(std::string_view line) {
  Event event;
  event.json = parse_object(without_prefix(line));
  const event::Envelope envelope = event.envelope();
  if (envelope.is_newer()) return Error{"an event of a newer format", ENOTSUP};
  if (!envelope.is_whole()) return Error{"not an event"};
  take_envelope(envelope, event);
  return event;
}

SkippedLines read_events(int fd, std::string_view source, Events& events) {
  SkippedLines skipped;
  const auto done = for_each_line(fd, source, [&](std::string_view line) {
    if (trim(line).empty()) return;
    auto event = parse_event(line);
    if (event) {
      events.list.push_back(std::move(*event));
    } else {
      ++(event.error().code == ENOTSUP ? skipped.newer : skipped.damaged);
    }
  });
  if (!done) events.notes.push_back(done.error().message + ".");
  describe_skipped(skipped, source, events.notes);
  return skipped;
}

void describe_skipped(const SkippedLines& skipped, std::string_view source,
                      std::vector<std::string>& notes) {
  if (skipped.damaged > 0)
    notes.push_back(format("Skipped {} of {}.", count_of(skipped.damaged, "damaged line"), source));
  if (skipped.newer > 0) {
    notes.push_back(format("Skipped {} of {} in a newer format; upgrade stepmortem here.",
                           count_of(skipped.newer, "event"), source));
  }
}

bool numbers_its_events(std::string_view writer) {
  return (starts_with(writer, "plugin-") || starts_with(writer, "recorder-")) &&
         std::count(writer.begin(), writer.end(), '-') == 2;
}

bool is_mpi_daemon(std::string_view program) {
  return program == "orted" || program == "prted" || starts_with(program, "hydra_");
}

std::string alias_of(const event::StepStart& start) {
  if (start.array_job) return format("{}_{}", *start.array_job, start.array_task.value_or(0));
  return start.het_job ? format("{}+{}", *start.het_job, start.het_offset.value_or(0)) : "";
}

// This edits the JSON directly, because the structs would drop the keys of a later version.
void for_each_stack_of_slurmstepd(Event& event, const std::function<void(Json& frames)>& visit) {
  const auto visit_thread = [&](Json& thread) {
    if (thread.contains("frames")) visit(thread["frames"]);
  };
  if (event.is<event::CrashStack>()) visit_thread(event.json);
  if (!event.is<event::CrashThreads>() || !event.json.contains("threads")) return;
  for (auto& thread : event.json["threads"]) visit_thread(thread);
}

}  // namespace stepmortem
