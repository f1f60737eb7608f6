#include "cli/output/fabric_text.h"

#include <algorithm>
#include <map>
#include <set>

#include "cli/summary/step_fabric.h"
#include "common/base/hostlist.h"
#include "common/fabric/faults.h"

namespace stepmortem {
namespace {

constexpr std::size_t kShortFabric = 8;

std::string describe_counters(const NodeStep& part, const Port& port) {
  const auto changes = counter_changes(part, port);
  if (!changes) return "counters not compared";
  std::vector<std::string> pieces;
  for (const auto& [name, amount] : changes->rose) pieces.push_back(format("{} +{}", name, amount));
  if (pieces.empty()) pieces.emplace_back("no new errors");
  for (const auto& name : changes->reset) pieces.push_back(name + " was reset");
  for (const auto& name : changes->saturated) pieces.push_back(name + " is saturated");
  return join(pieces, ", ");
}

std::vector<std::string> describe_node(const NodeStep& part) {
  const Snapshot* snapshot = latest_snapshot(part);
  if (!snapshot) return {"not seen: neither the recorder nor the health check left a snapshot"};
  std::vector<std::string> lines = snapshot->problems;
  for (const auto& adapter : snapshot->adapters) {
    if (adapter.reading != Reading::kDone) {
      lines.push_back(format("reading {} {}", adapter.name, name_of(adapter.reading)));
    }
    for (const auto& port : adapter.ports) {
      lines.push_back(
          format("{}, {}", describe_port(port, *snapshot), describe_counters(part, port)));
    }
  }
  if (lines.empty()) lines.emplace_back("no RDMA device");
  if (part.at_end) return lines;
  const Duration age = std::max(part.started - snapshot->time, Duration());
  for (auto& line : lines) {
    line += part.start_snapshot_is_fresh ? " (at the start)"
                                         : format(" ({} before the start)", format_duration(age));
  }
  return lines;
}

// One stretch from the first step's start to the last step's end, as far as snapshots go.
void widen(NodeStep& stretch, const NodeStep& part) {
  if (part.at_start &&
      (!stretch.at_start || (part.start_snapshot_is_fresh && !stretch.start_snapshot_is_fresh))) {
    stretch.at_start = part.at_start;
    stretch.start_snapshot_is_fresh = part.start_snapshot_is_fresh;
    stretch.started = part.started;
  }
  if (part.at_end && (!stretch.at_end || part.at_end->time > stretch.at_end->time)) {
    stretch.at_end = part.at_end;
  }
}

}  // namespace

void add_fabric(const std::vector<Step>& steps, Page& page) {
  std::map<std::string, NodeStep> stretches;
  for (const auto& step : steps) {
    if (step.restart != steps.back().restart) continue;
    for (const auto& part : step.parts) widen(stretches[part.node], part);
  }
  std::map<std::string, std::set<std::string>> nodes_by_line;
  for (const auto& [node, stretch] : stretches) {
    for (const auto& line : describe_node(stretch)) nodes_by_line[line].insert(node);
  }
  // The odd ones out come first, so that they survive the cut.
  std::multimap<std::size_t, std::string> by_rarity;
  for (const auto& [line, nodes] : nodes_by_line) {
    by_rarity.emplace(nodes.size(), format("{}: {}", compress_hostlist(nodes), line));
  }
  std::vector<std::string> lines;
  lines.reserve(by_rarity.size());
  for (const auto& entry : by_rarity) lines.push_back(entry.second);
  page.add("Fabric:");
  page.add_some(lines, kShortFabric, "lines");
}

}  // namespace stepmortem
