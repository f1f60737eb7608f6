// A stream of events, through to each kind of output.
#include "cli/commands/bundle/redactor.h"
#include "cli/output/summary_html.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "common/events/trouble.h"
#include "tests/fuzz/fuzz.h"

void stepmortem::fuzz(std::string_view input) {
  Collector collector;
  Redactor redactor;
  std::vector<Event> events;
  for (const auto line : split(input, '\n')) {
    collector.add(line, {"input"});
    if (auto event = parse_event(line)) events.push_back(std::move(*event));
  }
  find_trouble(events);
  if (!events.empty()) redactor.redact(events.back().json);
  for (const auto& summary : summarize(collector.finish(), {std::chrono::seconds(1)})) {
    require(!contains(summary_to_text(summary, true), "\x1b"));
    require(!contains(summary_to_html(summary), "<script"));
    write_summary_json(summary, [](std::string_view /*text*/) {});
  }
}
