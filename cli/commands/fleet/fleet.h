// The health of all nodes, for `stepmortem fleet`.
#pragma once

#include "cli/slurm/node_table.h"
#include "common/events/event.h"
#include "common/events/health_events.h"

namespace stepmortem {

struct FleetNode {
  std::optional<event::HealthReport> report;
  Duration reported_at{};
  std::optional<SlurmNode> in_slurm;
  std::string why_no_report;  // Why there is no report, if that is known.
};

struct Fleet {
  // An old report shows that the node's health check has stopped. A report dated far in the future
  // is stale too, since it would never grow old.
  bool is_stale(const FleetNode& node) const {
    return !node.report || std::chrono::abs(now - node.reported_at) > longest_silence;
  }
  bool is_silent(const FleetNode& node) const {
    return is_stale(node) && !(node.in_slurm && is_switched_off(*node.in_slurm));
  }
  // A stale report says nothing about the node's health now.
  std::string status_of(const FleetNode& node) const {
    return is_stale(node) ? "unknown" : node.report->status;
  }

  std::map<std::string, FleetNode> nodes;
  Duration now{};
  Duration longest_silence = std::chrono::hours(1);
  std::vector<std::string> notes;
};

// Asks Slurm, and reads the archive and this node's report. It contacts other nodes only with
// `asks_nodes`.
Fleet survey_fleet(const Config& config, bool asks_nodes, Duration timeout);
// The list is empty if the health check has not run since the node booted.
Result<Events> read_own_report(const Config& config);

// Nodes that are drained for one cause, or on one switch.
struct DrainGroup {
  std::string name;
  std::set<std::string> nodes;
};
// Each list has the largest group first.
struct FleetDrains {
  std::vector<DrainGroup> by_cause, by_switch;  // Drains by stepmortem.
  std::vector<DrainGroup> of_others;            // All other drains, by their reason.
};
FleetDrains group_drains(const Fleet& fleet);

// Returns each cable once, with those that lose packets first.
std::vector<BadCable> list_bad_cables(const Fleet& fleet);

std::string fleet_to_text(const Fleet& fleet, bool full, bool colour);
void print_fleet_as_json(const Fleet& fleet);

}  // namespace stepmortem
