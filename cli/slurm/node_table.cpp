#include "cli/slurm/node_table.h"

#include "common/base/text.h"

namespace stepmortem {

Result<NodesByName> read_node_table(const Config& config, Deadline deadline) {
  auto nodes = ask_for_nodes(config, "", deadline);
  if (!nodes) return nodes.error();
  NodesByName table;
  for (const auto& node : *nodes) table.emplace(node.node, node);
  return table;
}

bool is_switched_off(const SlurmNode& node) {
  return any_of(split(node.state, '+'), [](std::string_view flag) {
    return has(std::array{"powered_down", "powering_down", "powering_up", "future"}, flag);
  });
}

bool responds(const SlurmNode& node) {
  return !is_switched_off(node) && !contains(node.state, "not_responding");
}

}  // namespace stepmortem
