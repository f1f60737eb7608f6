#include "cli/summary/output_ends.h"

namespace stepmortem {
namespace {

// Each of a thousand ranks may have a file of its own.
constexpr std::size_t kMostFiles = 2;

std::string path_of(const event::Log& log, const NodeStep& node_step) {
  if (!log.path.empty() || node_step.outputs.empty()) return log.path;
  const event::StepOutput& files = *node_step.outputs.back();
  return log.source == event::LogSource::kStderr ? files.stderr_path : files.stdout_path;
}

}  // namespace

std::vector<OutputEnd> find_output_ends(const std::vector<Step>& steps) {
  std::vector<std::pair<const event::Log*, const NodeStep*>> logs;
  for (auto step = steps.rbegin(); step != steps.rend() && step->restart == steps.back().restart;
       ++step) {
    for (const auto& node_step : step->node_steps) {
      for (const auto& log : node_step.logs) {
        if (!log->last_lines.empty() || !log->path.empty()) logs.emplace_back(&*log, &node_step);
      }
    }
  }
  sort_by(logs, [](const auto& one) {
    return std::pair(one.first->path.empty(), one.first->source != event::LogSource::kStderr);
  });
  logs.resize(std::min(logs.size(), kMostFiles));
  return transformed(logs, [](const auto& one) {
    return OutputEnd{path_of(*one.first, *one.second), one.first->last_lines};
  });
}

}  // namespace stepmortem
