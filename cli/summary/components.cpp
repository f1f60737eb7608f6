#include "cli/summary/components.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

// The lowest value comes first.
auto order_of_failure(const Summary& component) {
  const Blame blame = component.verdict.blame;
  std::pair<bool, Duration> first{true, Duration::max()};
  for (const auto& finding : component.findings) {
    // A script fails after its steps, although Slurm's whole seconds may not show it.
    if (finding.meaning().role == Role::kFailure && !finding.log)
      first = std::min(first, {finding.is_in_batch_step(), finding.time});
  }
  // A fault of the site on one component can end another first, as its ranks lose their peers.
  const bool blames_site =
      blame != Blame::kNone && blame != Blame::kUnknown && blame != Blame::kApplication;
  // Without a record the blame is unknown, even if nothing of the component has failed.
  const bool is_quiet = blame == Blame::kNone ||
                        (!component.has_record && !blames_site && first.second == Duration::max());
  return std::tuple(is_quiet, !blames_site, is_quiet ? decltype(first)() : first,
                    !component.has_record);
}

}  // namespace

RecordedList<event::Log> output_of_script(const Summary& first_component) {
  RecordedList<event::Log> logs;
  for (const auto& step : first_component.steps) {
    if (step.name != kBatchStep) continue;
    logs = step.node_steps.front().logs;
    erase_if(logs, [](const auto& log) { return !event::is_job_output(log->source); });
  }
  return logs;
}

Summary join_components(std::vector<Summary> components) {
  auto lines = transformed(components, [](const Summary& one) {
    return Component{one.alias, one.slurm_state_name, compress_hostlist(one.nodes),
                     one.verdict.blame, one.verdict.summary};
  });
  std::set<std::string> nodes;
  for (const auto& one : components) nodes.insert(one.nodes.begin(), one.nodes.end());
  const std::uint32_t job = components.front().job;
  const auto paths = std::pair(components.front().stderr_path, components.front().stdout_path);
  const auto ends = components.front().output_ends;
  Summary whole =
      std::move(*std::min_element(components.begin(), components.end(), [](auto& a, auto& b) {
        return order_of_failure(a) < order_of_failure(b);
      }));
  whole.job = job;
  whole.nodes = std::move(nodes);
  whole.components = std::move(lines);
  if (whole.stderr_path.empty()) std::tie(whole.stderr_path, whole.stdout_path) = paths;
  if (whole.output_ends.empty()) whole.output_ends = ends;
  return whole;
}

}  // namespace stepmortem
