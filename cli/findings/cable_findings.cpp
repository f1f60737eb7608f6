#include "cli/findings/cable_findings.h"

#include "cli/findings/use.h"
#include "common/config/counter_names.h"
#include "common/fabric/faults.h"
#include "common/fabric/leaf_faults.h"

namespace stepmortem {
namespace {

// This is one node's word on a cable. For a leaf without uplinks, it is the cable that went last.
struct CableReport {
  const Step* step = nullptr;
  const NodeStep* node_step = nullptr;
  const Leaf* leaf = nullptr;
  const BadCable* cable = nullptr;
};

// The node that last saw the cable sound knows best when it went bad. Short steps share their
// readings, and of those the last that did not complete is the one whose traffic matters.
auto worth_of(const CableReport& report) {
  const Step& step = *report.step;
  return std::tuple(report.cable->during_step.value_or(false), report.cable->since,
                    step.state == StepState::kCompleted ? Duration() : step.started);
}

// A connection gives up only after eight losses in a row.
bool has_few_errors(const BadCable& cable) {
  constexpr std::int64_t kManyErrors = 100;
  std::int64_t errors = 0;
  for (const auto* end : {&cable.near, &cable.far}) {
    for (const auto& [name, amount] : end->counters)
      errors += name == kLinkDowned ? kManyErrors : amount;
  }
  return errors > 0 && errors < kManyErrors;
}

void place_among_nodes(const Leaf& leaf, const SwitchesOfNodes& switches, JobFinding& finding) {
  for (const auto& [node, guids] : switches) {
    const bool is_behind = guids.count(leaf.peer.guid) > 0;
    if (is_behind) finding.nodes.insert(finding.nodes.end(), node);
    if (!is_behind || guids.size() > 1) finding.nodes_elsewhere.insert(node);
  }
}

JobFinding judge_report(const CableReport& report, const SwitchesOfNodes& switches) {
  const NodeStep& node_step = *report.node_step;
  const Leaf& leaf = *report.leaf;
  const BadCable& cable = *report.cable;
  const auto isolation = judge_leaf(leaf);
  Finding found = isolation
                      ? *isolation
                      : about_port(bad_cable_finding(cable),
                                   {device_of(leaf.port), number_of(leaf.port)}, std::nullopt);
  found.object.clear();
  found.fault = FaultType::kNone;
  found.fields["during_step"] = cable.during_step.value_or(false);
  if (cable.loses_packets) found.fields["link_trouble"] = true;
  if (!isolation) found.fields["switch"] = switch_name(cable.far);
  if (!isolation && cable.during_step == false) {
    found.severity = Severity::kInfo;
    found.detail.insert(0, "since before the step, ");
  }

  const Duration correction = node_step.cables.correction;
  JobFinding finding(std::move(found), {node_step.node}, *node_step.restart,
                     cable.since ? *cable.since + correction : node_step.started);
  finding.quote = finding.detail;
  finding.steps = {node_step.step};
  finding.first_node = node_step.node;
  finding.is_timed = false;
  finding.has_few_errors = has_few_errors(cable);
  // Routes avoid a cable once it is down, so only an isolation lasts.
  finding.last_known = isolation ? node_step.cables.time : cable.until + correction;
  place_among_nodes(leaf, switches, finding);
  finding.use = judge_use(finding, node_step);
  if (finding.use != Use::kNo)
    finding.use = includes(finding.nodes, finding.nodes_elsewhere) ? Use::kUnknown : Use::kYes;
  return finding;
}

}  // namespace

SwitchesOfNodes find_switches_of_nodes(const std::vector<NodeStep>& node_steps) {
  const auto saw_a_fault = [](const NodeStep& node_step) {
    return any_of(node_step.cables->leaves, [](auto& leaf) { return !leaf.bad_cables.empty(); });
  };
  SwitchesOfNodes switches;
  if (!any_of(node_steps, saw_a_fault)) return switches;
  for (const auto& node_step : node_steps) {
    auto guids = node_step.fabric ? switch_guids_of(node_step.fabric->latest)
                                  : node_step.clean->switch_guids;
    for (const auto& leaf : node_step.cables->leaves) guids.insert(leaf.peer.guid);
    if (!guids.empty()) switches[node_step.node].merge(guids);
  }
  return switches;
}

std::vector<JobFinding> judge_cables(const std::vector<Step>& steps,
                                     const SwitchesOfNodes& switches) {
  std::map<std::pair<int, std::string>, CableReport> best;
  const auto weigh = [&](const CableReport& report) {
    const bool is_isolated = report.leaf->state == Uplinks::kAllDown;
    const auto what = is_isolated ? report.leaf->peer.guid : cable_id(*report.cable);
    CableReport& kept = best[{*report.node_step->restart, what}];
    if (!kept.cable || worth_of(kept) < worth_of(report)) kept = report;
  };
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) {
      for (const auto& leaf : node_step.cables->leaves) {
        for (const auto& cable : leaf.bad_cables) weigh({&step, &node_step, &leaf, &cable});
      }
    }
  }
  return transformed(best, [&](const auto& entry) { return judge_report(entry.second, switches); });
}

}  // namespace stepmortem
