#include <algorithm>

#include "cli/bundle/bundle_file.h"
#include "cli/bundle/redactor.h"
#include "cli/bundle/vendor_texts.h"
#include "cli/commands.h"
#include "cli/input/name_crashes.h"
#include "cli/output/summary_html.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "common/base/console.h"
#include "common/base/text.h"
#include "common/events/event_types.h"
#include "common/symbols/name_frames.h"

namespace stepmortem {
namespace {

using Lines = std::vector<std::string>;

// Once each, and without those of another job that had this id.
Lines select_events(const Lines& lines, const Summary& summary) {
  std::set<std::string> stepds;
  for (const auto& step : summary.steps) {
    for (const auto& part : step.parts) stepds.insert(part.node + ' ' + part.stepd);
  }
  std::map<std::tuple<Duration, std::string, std::string, std::int64_t>, std::string> selected;
  for (const auto& line : lines) {
    const auto event = parse_event(line);
    if (!event || !event->origin.step) continue;
    const bool is_its =
        event->type == event::kNodeClean
            ? event->time >= summary.started && event->time <= summary.last_seen
            : stepds.count(event->origin.node + ' ' + event->origin.step->stepd) > 0;
    if (is_its)
      selected[{event->time, event->origin.node, event->origin.writer, event->sequence}] =
          to_line(event->json);
  }
  Lines events;
  events.reserve(selected.size());
  for (auto& entry : selected) events.push_back(std::move(entry.second));
  return events;
}

// The vendor's machine does not have this one's files.
void name_frames_of_slurmstepd(Lines& events, const std::string& symbols_dir) {
  std::map<std::string, Stack> stacks;
  const auto for_each_stack = [&](const std::function<void(Json&)>& visit) {
    for (auto& line : events) {
      if (!contains(line, R"("type":"crash.)")) continue;
      Json event = parse_object(line);
      if (event.contains("frames")) visit(event["frames"]);
      if (member(event, "threads").is_array()) {
        for (auto& thread : event["threads"]) {
          if (thread.contains("frames")) visit(thread["frames"]);
        }
      }
      line = to_line(event);
    }
  };
  for_each_stack([&](Json& frames) { stacks.emplace(to_line(frames), stack_from_json(frames)); });
  std::vector<StackToName> to_name;
  to_name.reserve(stacks.size());
  for (auto& entry : stacks) to_name.push_back({&entry.second, true});
  name_frames(to_name, symbols_dir);
  for_each_stack([&](Json& frames) { frames = to_json(stacks.at(to_line(frames))); });
}

void redact_events(Lines& events) {
  Redactor redactor;
  for (const auto& line : events) redactor.learn(parse_object(line));
  for (auto& line : events) {
    Json event = parse_object(line);
    redactor.redact(event);
    line = to_line(event);
  }
}

// Made from the events as they will be sent, so that no file can say more than they do.
std::vector<BundledFile> describe_events(const Lines& events, Duration clock_skew) {
  Collector collector;
  for (const auto& line : events) collector.add(line, "the bundle");
  const Summary summary = std::move(summarize(collector.finish(), clock_skew).back());
  return {{"ticket.txt", compose_ticket(summary)},
          {"summary.txt", summary_to_text(summary, true)},
          {"summary.json", to_document(summary_to_json(summary))},
          {"summary.html", summary_to_html(summary)},
          {"logs.txt", describe_logs(summary)},
          {"versions.txt", describe_versions(summary)},
          {std::string(kBundledEvents), join(events, "\n") + '\n'}};
}

Result<void> make_bundle(const Config& config, const BundleOptions& options) {
  Lines lines;
  const auto summary = load_summary(config, options.choice,
                                    [&](std::string_view line) { lines.emplace_back(line); });
  if (!summary) return summary.error();
  for (const auto& note : summary->notes) complain(note);
  Lines events = select_events(std::exchange(lines, {}), *summary);
  if (events.empty()) return Error{format("job {} has no events to send", summary->job)};
  name_frames_of_slurmstepd(events, options.symbols_dir);
  if (options.redact) redact_events(events);
  const auto path =
      options.output.empty() ? format("stepmortem-{}.tar.gz", summary->job) : options.output;
  auto written = write_bundle(path, format("stepmortem-{}", summary->job),
                              describe_events(events, config.clock_skew));
  if (written) print(format("Wrote {}. Its ticket.txt is ready to paste.\n", printable(path)));
  return written;
}

}  // namespace

int run_bundle(const Config& config, const BundleOptions& options) {
  const auto made = make_bundle(config, options);
  if (!made) complain(made.error().message);
  return made ? 0 : kExitFailure;
}

}  // namespace stepmortem
