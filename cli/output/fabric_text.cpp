#include "cli/output/fabric_text.h"

#include "common/base/hostlist.h"
#include "common/fabric/faults.h"

namespace stepmortem {
namespace {

using NodeSteps = std::vector<const NodeStep*>;

// Steps overlap in time, so this gives each counter's largest rise in any step, and not the sum.
// Returns nothing if that end of the cable was not read.
std::optional<std::vector<std::string>> describe_end(
    const NodeSteps& node_steps, const std::string& port,
    std::map<std::string, CounterChanges> StepFabric::*end) {
  Counters rose;
  std::set<std::string> oddities;
  bool compared = false;
  bool shared = false;
  for (const auto* node_step : node_steps) {
    const auto& by_port = *node_step->fabric.*end;
    const auto changes = by_port.find(port);
    if (changes == by_port.end()) continue;
    compared = true;
    shared = shared || (node_step->other_jobs > 0 && !changes->second.rose.empty());
    for (const auto& [name, amount] : changes->second.rose)
      rose[name] = std::max(rose[name], amount);
    for (const auto& name : changes->second.reset) oddities.insert(name + " was reset");
    for (const auto& name : changes->second.saturated) oddities.insert(name + " is saturated");
  }
  if (!compared) return std::nullopt;
  std::vector<std::string> pieces(oddities.begin(), oddities.end());
  if (!rose.empty()) pieces.insert(pieces.begin(), describe_rises(rose));
  if (shared) pieces.back() += " (other jobs shared the node)";
  return pieces;
}

// Errors count at the receiver, so a clean end says nothing about the other.
std::string describe_counters(const NodeSteps& node_steps, const std::string& port) {
  const auto own = describe_end(node_steps, port, &StepFabric::changes);
  const auto far = describe_end(node_steps, port, &StepFabric::switch_changes);
  if (own && far && own->empty() && far->empty()) return "no new errors at either end";
  auto text = !own           ? "counters not compared"
              : own->empty() ? "no new errors at this end"
                             : join(*own, ", ");
  if (far && !far->empty()) text += "; at the switch end, " + join(*far, ", ");
  return text;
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

// The nodes of a leaf divide its uplinks among them, so one line sums up all leaves of the last
// run.
std::optional<std::string> describe_uplinks(const std::vector<Step>& steps) {
  std::map<std::string, Leaf> leaves;
  std::set<std::string> bad;
  for (const auto& step : steps) {
    if (step.restart != steps.back().restart) continue;
    // That a cable was sound at the end of an earlier step says nothing about how the job ended.
    const bool is_earlier = is_sruns(step) && &step != &steps.back();
    for (const auto& node_step : step.node_steps) {
      for (const auto& leaf : node_step.cables->leaves) {
        if (is_earlier && leaf.bad_cables.empty()) continue;
        Leaf& merged = leaves.try_emplace(leaf.peer.guid, leaf).first->second;
        merged.uplinks = std::max(merged.uplinks, leaf.uplinks);
        merged.uplinks_read.insert(leaf.uplinks_read.begin(), leaf.uplinks_read.end());
        for (const auto& cable : leaf.bad_cables) bad.insert(cable_id(cable));
      }
    }
  }
  erase_if(leaves, [](const auto& entry) { return entry.second.uplinks_read.empty(); });
  if (leaves.empty()) return std::nullopt;
  int all = 0, read = 0;
  for (const auto& [guid, leaf] : leaves) {
    all += leaf.uplinks;
    read += std::min(static_cast<int>(leaf.uplinks_read.size()), leaf.uplinks);
  }
  return format("uplinks of {}: {} of {} read, {} found bad",
                leaves.size() == 1 ? switch_name(leaves.begin()->second.peer)
                                   : format("{} switches", leaves.size()),
                read, all, bad.empty() ? "none" : std::to_string(bad.size()));
}

bool is_uneventful(const NodeStep& node_step) {
  const auto& fabric = node_step.fabric;
  if (!fabric) return false;
  const auto has_risen = [](const auto& port) { return !port.second.rose.empty(); };
  const auto was_read = [](const auto& adapter) { return adapter.reading == Reading::kDone; };
  return fabric->findings.empty() && fabric->latest.problems.empty() &&
         all_of(fabric->latest.adapters, was_read) && !any_of(fabric->changes, has_risen) &&
         !any_of(fabric->switch_changes, has_risen) && node_step.port_events.empty() &&
         all_of(node_step.cables->leaves, [](auto& leaf) { return leaf.bad_cables.empty(); });
}

}  // namespace

bool is_fabric_uneventful(const std::vector<Step>& steps) {
  return all_of(steps, [](const Step& step) { return all_of(step.node_steps, is_uneventful); });
}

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
  if (auto uplinks = describe_uplinks(steps)) lines.push_back(std::move(*uplinks));
  if (auto congestion = describe_congestion(by_node)) lines.push_back(std::move(*congestion));
  return lines;
}

}  // namespace stepmortem
