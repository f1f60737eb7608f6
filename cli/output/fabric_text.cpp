#include "cli/output/fabric_text.h"

#include "common/base/hostlist.h"
#include "common/fabric/faults.h"

namespace stepmortem {
namespace {

using NodeSteps = std::vector<const NodeStep*>;

// Steps overlap in time, so this gives each counter's largest rise in any step, and not the sum.
std::string describe_counters(const NodeSteps& node_steps, const std::string& port) {
  Counters rose;
  std::set<std::string> oddities;
  bool compared = false;
  bool shared = false;
  for (const auto* node_step : node_steps) {
    const auto changes = node_step->fabric->changes.find(port);
    if (changes == node_step->fabric->changes.end()) continue;
    compared = true;
    shared = shared || (node_step->other_jobs > 0 && !changes->second.rose.empty());
    for (const auto& [name, amount] : changes->second.rose)
      rose[name] = std::max(rose[name], amount);
    for (const auto& name : changes->second.reset) oddities.insert(name + " was reset");
    for (const auto& name : changes->second.saturated) oddities.insert(name + " is saturated");
  }
  if (!compared) return "counters not compared";
  std::vector<std::string> pieces;
  for (const auto& [name, amount] : rose) pieces.push_back(format("{} +{}", name, amount));
  if (pieces.empty()) pieces.emplace_back("no new errors");
  pieces.insert(pieces.end(), oddities.begin(), oddities.end());
  return join(pieces, ", ") + (shared ? " (other jobs shared the node)" : "");
}

std::vector<std::string> describe_node(const NodeSteps& node_steps) {
  if (node_steps.empty())
    return {"not seen: neither the recorder nor the health check left a snapshot"};
  const NodeStep* last = *std::max_element(
      node_steps.begin(), node_steps.end(),
      [](auto* a, auto* b) { return a->fabric->latest.time < b->fabric->latest.time; });
  const Snapshot& snapshot = last->fabric->latest;
  std::vector<std::string> lines = snapshot.problems;
  for (const auto& adapter : snapshot.adapters) {
    if (adapter.reading != Reading::kDone)
      lines.push_back(format("reading {} {}", adapter.name, name_of(adapter.reading)));
    for (const auto& port : adapter.ports) {
      lines.push_back(describe_port(port, snapshot) + ", " +
                      describe_counters(node_steps, port_name(port)));
    }
  }
  if (lines.empty())
    lines.emplace_back(snapshot.adapters.empty() ? "no RDMA device" : "no port in use");
  if (last->fabric->latest_at == SnapshotTime::kEnd) return lines;
  const Duration age = std::max(last->started - snapshot.time, Duration());
  for (auto& line : lines) {
    line += last->fabric->latest_at == SnapshotTime::kStart
                ? " (at the start)"
                : format(" ({} before the start)", format_duration(age));
  }
  return lines;
}

// Congestion counters differ on every node, so a single line gives the largest rise of each.
std::optional<std::string> describe_congestion(const std::map<std::string, NodeSteps>& by_node) {
  std::set<std::string> nodes;
  // Each counter's largest rise is kept with the node and port on which it was seen.
  std::map<std::string, std::pair<std::int64_t, std::string>> largest;
  for (const auto& [node, node_steps] : by_node) {
    for (const auto* node_step : node_steps) {
      for (const auto& [port, counters] : node_step->fabric->congestion) {
        nodes.insert(nodes.end(), node);
        for (const auto& [name, amount] : counters) {
          if (amount > largest[name].first) largest[name] = {amount, format("{} {}", node, port)};
        }
      }
    }
  }
  if (nodes.empty()) return std::nullopt;
  const auto pieces = transformed(largest, [](const auto& rise) {
    return format("{} +{} ({})", rise.first, rise.second.first, rise.second.second);
  });
  return format("{}: congestion, which is no error; at most {}", compress_hostlist(nodes),
                join(pieces, ", "));
}

}  // namespace

std::vector<std::string> describe_fabric(const std::vector<Step>& steps) {
  std::map<std::string, NodeSteps> by_node;
  for (const auto& step : steps) {
    if (step.restart != steps.back().restart) continue;
    for (const auto& node_step : step.node_steps) {
      NodeSteps& node_steps = by_node[node_step.node];
      if (node_step.fabric) node_steps.push_back(&node_step);
    }
  }
  std::map<std::string, std::set<std::string>> nodes_by_line;
  for (const auto& [node, node_steps] : by_node) {
    for (const auto& line : describe_node(node_steps)) nodes_by_line[line].insert(node);
  }
  std::multimap<std::size_t, std::string> by_rarity;
  for (const auto& [line, nodes] : nodes_by_line)
    by_rarity.emplace(nodes.size(), format("{}: {}", compress_hostlist(nodes), line));
  auto lines = values_of(std::move(by_rarity));
  if (auto congestion = describe_congestion(by_node)) lines.push_back(std::move(*congestion));
  return lines;
}

}  // namespace stepmortem
