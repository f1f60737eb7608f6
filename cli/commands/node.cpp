
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/output/json_stream.h"
#include "cli/output/page.h"
#include "cli/remote/ask_nodes.h"
#include "cli/sources/archive_reader.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"
#include "common/config/folders.h"
#include "common/events/event.h"
#include "common/events/health_events.h"
#include "common/events/spool.h"
#include "common/findings/finding.h"

namespace stepmortem {
namespace {

void add_entry(const Event& event, const std::string& text, std::vector<std::string> jobs,
               Page& page) {
  page.add(format("{}  {}", format_time(event.time), text));
  std::sort(jobs.begin(), jobs.end(), [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  });
  if (!jobs.empty()) page.add("  jobs running: " + join(jobs, ","));
}

std::string event_to_text(const Event& event) {
  Page page(true);
  if (const auto change = event.as<event::HealthChange>()) {
    add_entry(event, "status " + change->status, {}, page);
    for (const auto& finding : change->findings) page.add("  " + headline_of(finding));
  } else if (const auto action = event.as<event::HealthAction>()) {
    add_entry(event, action->summary, action->jobs.value_or(std::vector<std::string>()), page);
  } else if (const auto panic = event.as<event::NodePanic>()) {
    add_entry(event, format("found in {}: {}", panic->path, panic->finding.summary()), panic->jobs,
              page);
  }
  return page.text();
}

// The history keeps each event as text, by time, because parsed events take ten times the memory.
using NodeHistory = std::multimap<Duration, std::string>;

Result<void> for_each_node_file(const Config& config,
                                const std::function<void(const Events&)>& take) {
  const auto paths = list_event_files(node_events_directory(config));
  if (!paths) return paths.error();
  for (const auto& path : *paths) {
    Events events;
    read_event_file(path, config, events);
    take(events);
  }
  return {};
}

class HistoryReader {
 public:
  HistoryReader(const Config& config, std::string node, bool as_json)
      : config_(config), node_(std::move(node)), as_json_(as_json) {}

  Result<void> read_spool() {
    return for_each_node_file(config_, [&](const Events& events) {
      for (const auto& note : events.notes) complain(note);
      for (const auto& event : events.list) add(event);
    });
  }

  // Reads another node's history from the archive, and with `asks_node` from the node too. Only the
  // archive has the past of a dead or diskless node. It fails only if neither gave anything.
  Result<void> read_other_node(bool asks_node, Duration timeout) {
    const LineSink sink{[&](std::string_view line, const LineSource& /*source*/) {
                          add(parse_event(line).value_or({}));
                        },
                        complain};
    ArchiveQuery query;
    query.history_of = node_;
    const bool has_archive = !config_.archive_dir.empty();
    const auto archived = has_archive ? read_archive(config_, query, {}, sink) : Result<void>();
    if (!archived) complain(archived.error().message);
    if (!asks_node) {
      const auto advice = format("--collect asks {} itself", node_);
      if (!has_archive || !archived)
        return Error{format("no archive has the history of {}; {}", node_, advice)};
      if (history.empty()) complain(format("the archive has nothing of {}; {}", node_, advice));
      return {};
    }
    const auto silent =
        ask_nodes_for_events(config_, {node_}, {"node", "--here"}, Deadline::after(timeout), sink);
    if (silent.empty()) return {};
    const auto why = format("no answer from {}: {}", node_, silent.begin()->first);
    if (history.empty()) return Error{why};
    complain(why + "; this is what the archive has");
    return {};
  }

  NodeHistory history;

 private:
  void add(const Event& event) {
    if (event.origin.node != node_) return;
    std::string text = as_json_ ? to_line(event.json) : event_to_text(event);
    const auto [first, last] = history.equal_range(event.time);
    if (std::none_of(first, last, [&](const auto& known) { return known.second == text; }))
      history.emplace(event.time, std::move(text))->second.shrink_to_fit();
  }

  const Config& config_;
  const std::string node_;
  const bool as_json_;
};

int answer_with_history(const Config& config) {
  const auto read = for_each_node_file(config, [&](const Events& events) {
    for (const auto& event : events.list) print(to_event_lines(config.node, to_line(event.json)));
  });
  print_events_as_answer(config, read ? Result(Events()) : read.error());
  return 0;
}

void print_history_as_json(const NodeHistory& history, const std::string& node) {
  JsonStream stream(print);
  const auto write_events = [&] {
    for (const auto& entry : history) stream.add(parse_object(entry.second));
  };
  stream.add_object({{"format", kFormatVersion}, {"node", node}}, {{"events", write_events}});
}

}  // namespace

int run_node(const Config& config, const Request& request) {
  if (request.here) return answer_with_history(config);
  const auto timeout = time_for_nodes(request);
  if (!timeout) return give_up(timeout.error(), kExitUsage);
  const bool is_here = request.node.empty() || request.node == config.node;
  const std::string& node = is_here ? config.node : request.node;
  if (!is_here && (!check_hostlist(node) || node.find_first_of("/[,") != node.npos))
    return give_up({format("'{}' is not the name of one node", node)}, kExitUsage);
  HistoryReader reader(config, node, request.json);
  const auto read =
      is_here ? reader.read_spool() : reader.read_other_node(request.collect, *timeout);
  if (!read) return give_up(read.error(), kExitFailure);
  if (request.json) {
    print_history_as_json(reader.history, node);
  } else if (reader.history.empty()) {
    print(printable(format("No history of {}{}.", node, is_here ? " in " + config.spool_dir : "")) +
          '\n');
  } else {
    for (const auto& entry : reader.history) print(entry.second);
  }
  return 0;
}

}  // namespace stepmortem
