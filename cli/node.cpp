#include <algorithm>

#include "cli/commands.h"
#include "cli/output/page.h"
#include "common/base/console.h"
#include "common/events/event_types.h"
#include "common/events/spool.h"
#include "common/findings/finding.h"

namespace stepmortem {
namespace {

void add_change(const Event& event, Page& page) {
  page.add(format("{}  status {}", format_time(event.time), text_at(event.json, "status")));
  std::vector<std::string> lines;
  for (const auto& json : array_at(event.json, "findings")) {
    const Finding finding = finding_from_json(json);
    lines.push_back(format("{}  {} ({}): {}", name_of(finding.severity), finding.kind,
                           name_of(finding.blame), finding.summary));
  }
  page.add_some(lines, lines.size(), "findings");
}

void add_entry(const Event& event, const std::string& text, Page& page) {
  page.add(format("{}  {}", format_time(event.time), text));
  const auto jobs = texts_at(event.json, "jobs");
  if (!jobs.empty()) page.add("  jobs running: " + join(jobs, ","));
}

}  // namespace

int run_node(const Config& config, const NodeOptions& options) {
  auto events = read_node_events(config);
  if (!events) {
    complain(events.error().message);
    return kExitFailure;
  }
  for (const auto& note : events->notes) complain(note);
  auto& list = events->list;
  std::stable_sort(list.begin(), list.end(), [](auto& a, auto& b) { return a.time < b.time; });

  Json history = Json::array();
  Page page(true);
  for (const auto& event : list) {
    if (event.origin.node != config.node) continue;
    history.push_back(event.json);
    if (event.type == event::kHealthChange) add_change(event, page);
    if (event.type == event::kHealthAction) add_entry(event, text_at(event.json, "summary"), page);
    if (event.type == event::kNodePanic) {
      add_entry(event,
                format("found in {}: {}", text_at(event.json, "path"),
                       text_at(member(event.json, "finding"), "summary")),
                page);
    }
  }
  if (history.empty()) page.add(format("No history of {} in {}.", config.node, config.spool_dir));
  const Json document = {{"format", kFormatVersion}, {"node", config.node}, {"events", history}};
  print(options.json ? to_document(document) : page.text());
  return 0;
}

}  // namespace stepmortem
