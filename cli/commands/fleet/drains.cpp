#include "cli/commands/fleet/fleet.h"
#include "common/base/signed_text.h"

namespace stepmortem {
namespace {

using NodesByCause = std::map<std::string, std::set<std::string>>;

std::vector<DrainGroup> largest_first(NodesByCause named) {
  auto groups = transformed(named, [](auto& entry) {
    return DrainGroup{entry.first, std::move(entry.second)};
  });
  sort_by(
      groups, [](const DrainGroup& group) { return group.nodes.size(); }, std::greater<>());
  return groups;
}

// Finds the switch of the port that our drain reason names. The reason starts with the port, or has
// it later, as in "ib0 not joined: mlx5_0:1 is ACTIVE but...".
std::string switch_in(const std::string& reason, const FleetNode& node) {
  if (!node.report) return "";
  for (const auto word : words(reason)) {
    const auto port = node.report->switches.find(std::string(word));
    if (port != node.report->switches.end()) return port->second;
  }
  return "";
}

}  // namespace

FleetDrains group_drains(const Fleet& fleet) {
  NodesByCause causes, switches, others;
  for (const auto& [name, node] : fleet.nodes) {
    if (!node.in_slurm || node.in_slurm->reason.empty()) continue;
    const std::string& reason = node.in_slurm->reason;
    if (!signed_part_of_reason(reason)) {
      others[reason].insert(name);
      continue;
    }
    causes[reason.substr(0, reason.find(": "))].insert(name);
    if (const auto leaf = switch_in(reason, node); !leaf.empty()) switches[leaf].insert(name);
  }
  return {largest_first(std::move(causes)), largest_first(std::move(switches)),
          largest_first(std::move(others))};
}

}  // namespace stepmortem
