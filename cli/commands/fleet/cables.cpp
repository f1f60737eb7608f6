#include "cli/commands/fleet/fleet.h"

namespace stepmortem {

std::vector<BadCable> list_bad_cables(const Fleet& fleet) {
  // The nodes that read a cable see the same fault at slightly different times.
  std::map<std::string, BadCable> cables;
  for (const auto& [name, node] : fleet.nodes) {
    if (fleet.is_stale(node)) continue;
    for (const auto& cable : node.report->bad_cables) {
      BadCable& kept = cables[cable_id(cable)];
      if (kept.seen.empty() || kept.since < cable.since) kept = cable;
    }
  }
  auto list = values_of(std::move(cables));
  sort_by(list,
          [](const BadCable& cable) { return std::pair(!cable.loses_packets, describe(cable)); });
  return list;
}

}  // namespace stepmortem
