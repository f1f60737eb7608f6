#include "cli/files/event_input.h"

#include "cli/files/bundle_file.h"
#include "cli/files/input_file.h"
#include "common/base/text.h"
#include "common/events/event.h"
#include "common/logs/input/control_filter.h"

namespace stepmortem {
namespace {

Result<void> pass_on_lines(TextStream& text, const std::string& name, const LineSink& sink) {
  ControlFilter filter;
  std::string_view block;
  bool has_ended = false;
  const auto read = [&](char* buffer, std::size_t size) -> Result<std::size_t> {
    while (block.empty() && !has_ended) {
      const auto raw = text.next();
      has_ended = raw.empty();
      block = filter.clean(raw);
    }
    if (const auto error = text.error(); error && block.empty()) return *error;
    const std::size_t copied = block.copy(buffer, size);
    block.remove_prefix(copied);
    return copied;
  };
  bool has_events = false;
  const LineSource source{name};
  auto done = for_each_line(read, name, [&](std::string_view line) {
    has_events = has_events || parse_event(line);
    sink.line(line, source);
  });
  if (!done || has_events) return done;
  if (text.is_blank()) return Error{format("no job's events in {}: it is empty", name)};
  if (text.looks_binary()) {
    return Error{
        format("no job's events in {}: it is neither text nor in a known compression", name)};
  }
  return {};
}

}  // namespace

Result<void> read_event_input(const std::string& path, const LineSink& sink) {
  std::optional<Result<void>> outcome;
  const auto errors = read_input(path, [&](const UnpackedFile& file, TextStream& text) {
    const bool has_failed = outcome && !*outcome;
    if (!has_failed && (file.member.empty() || base_name(file.member) == kBundledEvents))
      outcome = pass_on_lines(text, input_name(path), sink);
  });
  if (outcome) return *outcome;
  if (!errors.empty()) return errors.front();
  return Error{format("{} is not a bundle: it has no {}", input_name(path), kBundledEvents)};
}

}  // namespace stepmortem
