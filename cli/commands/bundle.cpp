
#include "cli/commands/bundle/event_store.h"
#include "cli/commands/bundle/redactor.h"
#include "cli/commands/bundle/vendor_texts.h"
#include "cli/commands/commands.h"
#include "cli/files/bundle_file.h"
#include "cli/output/summary_html.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "cli/summary/free_text.h"
#include "cli/summary/name_frames.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// Prepares events for the vendor. Pass every event to learn() before the first call of edit().
class EventEditor {
 public:
  explicit EventEditor(bool redacts) : redacts_(redacts) {}

  void learn(Event event) {
    if (redacts_) redactor_.learn(event.json);
    for_each_stack_of_slurmstepd(event, [&](const Json& frames) {
      stacks_.emplace(to_line(frames), read_json<Stack>(frames));
    });
  }

  // Frames are named here, because the vendor does not have this machine's binaries.
  void name_frames_of_slurmstepd(const std::string& symbols_dir) {
    const auto to_name = transformed(stacks_, [](auto& one) {
      return StackToName{&one.second, true};
    });
    name_frames(to_name, symbols_dir);
  }

  std::string edit(std::string line) {
    if (!redacts_ && !line_has_type(line, event::CrashStack::kType) &&
        !line_has_type(line, event::CrashThreads::kType))
      return line;
    Event event = parse_event(redacts_ ? without_free_text(line) : line).value_or({});
    for_each_stack_of_slurmstepd(
        event, [&](Json& frames) { frames = to_json(stacks_.at(to_line(frames))); });
    if (redacts_) redactor_.redact(event.json);
    return to_line(event.json);
  }

 private:
  bool redacts_;
  Redactor redactor_;
  std::map<std::string, Stack> stacks_;  // The key is the recorded frames, as JSON.
};

// Fills `sent` with the job's events as the vendor gets them, and passes them to `collector`.
Result<void> gather_events(const Config& config, const Request& request, SpillFile& sent,
                           Collector& collector) {
  auto file = SpillFile::create();
  if (!file) return file.error();
  EventStore store(std::move(*file));
  EventEditor editor(request.redact);
  {
    // This block frees the summary before `collector` takes as much memory again.
    const auto summary = load_summary(config, request.choice, [&](std::string_view line) {
      auto event = parse_event(line);
      if (!event || !event->origin.step) return;
      store.add(*event);
      editor.learn(std::move(*event));
    });
    if (!summary) return summary.error();
    for (const auto& note : summary->notes) complain(note);
    if (!summary->silent_nodes.empty() && !summary->steps.empty() && !request.collect) {
      complain(format("the bundle lacks the events of {}; --collect fetches them from the nodes",
                      compress_hostlist(summary->silent_nodes)));
    }
    store.select(*summary);
  }
  editor.name_frames_of_slurmstepd(request.symbols_dir);
  return store.for_each([&](std::string line) {
    line = editor.edit(std::move(line));
    collector.add(line, {"the bundle"});
    sent.append(line += '\n');
  });
}

Result<void> make_bundle(const Config& config, const Request& request) {
  auto events = SpillFile::create();
  auto json = SpillFile::create();
  if (!events || !json) return events ? json.error() : events.error();
  Collector collector;
  if (auto gathered = gather_events(config, request, *events, collector); !gathered)
    return gathered;

  // Every file is made from the edited events, so that none can reveal more than they do.
  auto summaries = summarize(collector.finish(), {config.clock_skew});
  if (summaries.empty()) return Error{format("job {} has no events to send", request.choice.job)};
  const Summary& summary = summaries.back();
  const std::vector<BundledFile> files = {{"ticket.txt", compose_ticket(summary)},
                                          {"summary.txt", summary_to_text(summary, true)},
                                          {"summary.json", "", &*json},
                                          {"summary.html", summary_to_html(summary)},
                                          {"logs.txt", describe_logs(summary)},
                                          {"versions.txt", describe_versions(summary)},
                                          {std::string(kBundledEvents), "", &*events}};
  const auto folder = format("stepmortem-{}", summary.job);
  write_summary_json(summary, [&](std::string_view text) { json->append(text); });
  const auto path = request.output.empty() ? folder + ".tar.gz" : request.output;
  auto written = write_bundle(path, folder, files);
  if (written) print(format("Wrote {}. Its ticket.txt is ready to paste.\n", printable(path)));
  return written;
}

}  // namespace

int run_bundle(const Config& config, const Request& request) {
  const auto choice = choose_job(request);
  if (!choice) return give_up(choice.error(), kExitUsage);
  Request chosen = request;
  chosen.choice = *choice;
  const auto made = make_bundle(config, chosen);
  return made ? 0 : give_up(made.error(), kExitFailure);
}

}  // namespace stepmortem
