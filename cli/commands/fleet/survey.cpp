#include "cli/commands/fleet/fleet.h"
#include "cli/remote/ask_nodes.h"
#include "cli/sources/archive_reader.h"
#include "common/config/folders.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

// The last report wins. The archive is read first, so a node's own answer replaces its copy there.
void take_report(std::string_view line, Fleet& fleet) {
  const auto event = parse_event(line);
  auto report = event ? event->as<event::HealthReport>() : std::nullopt;
  if (!report) return;
  FleetNode& node = fleet.nodes[event->origin.node];
  node.report = std::move(report);
  node.reported_at = event->time;
}

void note_failure(const Error& error, Fleet& fleet) {
  fleet.notes.push_back(error.message + ".");
}

// Works out when a report is stale. The archive gets only one report in several, and three more
// runs may be missed.
void learn_interval(const Config& config, Fleet& fleet) {
  auto settings = read_slurm_settings(config, Deadline::after(kSlurmTimeout)).value_or({});
  const auto seconds = parse_quantity(settings["HealthCheckInterval"]).value_or(Quantity()).value;
  if (seconds <= 0) return;
  const std::chrono::seconds interval(static_cast<int>(seconds));
  fleet.longest_silence =
      interval * (event::HealthReport::kRunsBetweenCopies + 3) + std::chrono::minutes(1);
  if (const auto& states = settings["HealthCheckNodeState"];
      !contains(states, "ANY") && states != "CYCLE")
    fleet.notes.push_back(
        format("With HealthCheckNodeState={}, nodes in other states fall silent.", states));
}

void add_slurms_nodes(const Config& config, Fleet& fleet) {
  auto table = read_node_table(config);
  if (!table)
    return note_failure({"Slurm's nodes and drains are unknown: " + table.error().message}, fleet);
  for (auto& [name, record] : *table) fleet.nodes[name].in_slurm = std::move(record);
  learn_interval(config, fleet);
  // A node that Slurm no longer has is dropped, although the archive keeps its last report.
  erase_if(fleet.nodes, [&](const auto& entry) {
    return !entry.second.in_slurm && fleet.is_stale(entry.second);
  });
}

void ask_for_reports(const Config& config, Duration timeout, const LineSink& sink, Fleet& fleet) {
  std::set<std::string> wanted;
  for (const auto& [name, node] : fleet.nodes) {
    if (name != config.node) wanted.insert(wanted.end(), name);
  }
  for (const auto& [why, names] :
       ask_nodes_for_events(config, wanted, {"fleet", "--here"}, Deadline::after(timeout), sink)) {
    for (const auto& name : names) fleet.nodes[name].why_no_report = why;
  }
}

void explain_missing_reports(const Config& config, Fleet& fleet) {
  std::size_t count = 0;
  for (auto& [name, node] : fleet.nodes) {
    if (!node.in_slurm || !fleet.is_stale(node) || name == config.node) continue;
    if (responds(*node.in_slurm)) {
      ++count;
    } else {
      node.why_no_report =
          is_switched_off(*node.in_slurm) ? "it is powered down" : "it does not respond to Slurm";
    }
  }
  if (count == 0) return;
  fleet.notes.push_back(format("{} for {}. --collect asks the nodes themselves.",
                               config.archive_dir.empty()
                                   ? "Without ArchiveDir, there is no report here"
                                   : "The archive has no fresh report",
                               count_of(count, "node")));
}

}  // namespace

Result<Events> read_own_report(const Config& config) {
  const auto file = open_regular_file(health_report_path(config));
  if (!file && file.error().code != ENOENT) return file.error();
  Events events;
  if (file) read_events(file->get(), health_report_path(config), events);
  return events;
}

Fleet survey_fleet(const Config& config, bool asks_nodes, Duration timeout) {
  Fleet fleet;
  const LineSink sink{
      [&](std::string_view line, const LineSource& /*source*/) { take_report(line, fleet); },
      [&](std::string note) { fleet.notes.push_back(std::move(note)); }};
  if (!config.archive_dir.empty()) {
    ArchiveQuery query;
    query.health_reports = true;
    if (const auto read = read_archive(config, query, {}, sink); !read)
      note_failure({"Not all reports could be read: " + read.error().message}, fleet);
  }
  for (const auto& event : read_own_report(config).value_or({}).list)
    take_report(to_line(event.json), fleet);
  fleet.now = wall_time();
  add_slurms_nodes(config, fleet);
  if (asks_nodes) ask_for_reports(config, timeout, sink, fleet);
  fleet.now = wall_time();
  if (!asks_nodes) explain_missing_reports(config, fleet);
  return fleet;
}

}  // namespace stepmortem
