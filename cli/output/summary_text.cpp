#include "cli/output/summary_text.h"

#include <algorithm>

#include "cli/output/crash_text.h"
#include "cli/output/fabric_text.h"
#include "cli/output/page.h"

namespace stepmortem {
namespace {

constexpr std::size_t kShortCrashes = 2;
constexpr std::size_t kShortList = 6;

bool was_requeued(const Summary& summary) {
  return !summary.steps.empty() && summary.steps.back().restart > 0;
}

std::string run_prefix(const Summary& summary, int restart) {
  return was_requeued(summary) ? format("run {}: ", restart + 1) : "";
}

void add_crashes(const Summary& summary, Page& page) {
  const std::size_t shown =
      page.full() ? summary.crashes.size() : std::min(summary.crashes.size(), kShortCrashes);
  for (std::size_t index = 0; index < shown; ++index) {
    page.add("");
    if (was_requeued(summary)) page.add(format("In run {}:", summary.crashes[index].restart + 1));
    add_crash(summary.crashes[index], page);
  }
  if (shown < summary.crashes.size()) {
    page.add(format("... {} (--full)", count_of(summary.crashes.size() - shown, "other stack")));
  }
}

void add_other_findings(const Summary& summary, Page& page) {
  const auto& cited = summary.verdict.evidence;
  std::vector<std::string> lines;
  for (const auto& finding : summary.findings) {
    if (std::count(cited.begin(), cited.end(), finding.summary) > 0) continue;
    lines.push_back(run_prefix(summary, int_at(finding.fields, "restart").value_or(0)) +
                    finding.summary);
  }
  if (lines.empty()) return;
  page.add("Also seen:");
  page.add_some(lines, kShortList, "findings");
}

// "KEY=VALUE" for each key of an object.
std::vector<std::string> assignments(const Json& object) {
  std::vector<std::string> lines;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    lines.push_back(item.key() + "=" +
                    (value.is_string() ? value.get<std::string>() : to_line(value)));
  }
  return lines;
}

void describe_step(const Summary& summary, const Step& step, bool full,
                   std::vector<std::string>& lines) {
  std::size_t tasks = 0;
  for (const auto& part : step.parts) tasks += part.tasks.size();
  const NodeStep& sample = step.parts.front();
  const Json& start = keys_of(sample.start);
  const auto program = text_at(start, "program");
  lines.push_back(
      format("{}{:<6} {:<9} {} for {} on {}{}", run_prefix(summary, step.restart), step.name,
             name_of(step.state), format_time(step.started),
             format_duration(step.last_seen - step.started), nodes_of(step),
             program.empty() ? "" : format(", {} of {}", count_of(tasks, "task"), program)));
  if (!full || !sample.start) return;
  lines.push_back(format("       on {}: Slurm {}, Linux {} {}", sample.node,
                         text_at(start, "slurm"), text_at(start, "kernel"),
                         join(assignments(object_at(keys_of(sample.launch), "limits")), " ")));
  for (const auto& line : assignments(object_at(start, "environment")))
    lines.push_back("       " + line);
}

void add_steps(const Summary& summary, Page& page) {
  std::vector<const Step*> order;
  order.reserve(summary.steps.size());
  for (const auto& step : summary.steps) order.push_back(&step);
  if (!page.full() && order.size() > kShortList + 1) {
    std::stable_sort(order.begin(), order.end(),
                     [](auto* a, auto* b) { return a->state > b->state; });
  }
  std::vector<std::string> lines;
  for (const Step* step : order) describe_step(summary, *step, page.full(), lines);
  page.add("Steps:");
  page.add_some(lines, kShortList, "steps");
}

}  // namespace

std::string describe_user(const Summary& summary) {
  if (!summary.uid) return "unknown user";
  return format("{}uid {}", summary.user.empty() ? "" : summary.user + ", ", *summary.uid);
}

std::string summary_to_text(const Summary& summary, bool full) {
  Page page(full);
  const bool failed = summary.state >= StepState::kFailed;
  page.add(format("Job {}{} ({}): {}", summary.job,
                  summary.alias.empty() ? "" : " = " + summary.alias, describe_user(summary),
                  failed ? "FAILED" : name_of(summary.state)));
  page.add("");
  page.add(format("Blame: {}", name_of(summary.verdict.blame)));
  page.add(format("{} {}.", failed ? "Cause:" : "Seen: ", summary.verdict.summary));
  add_crashes(summary, page);
  page.add("");
  add_other_findings(summary, page);
  add_fabric(summary.steps, page);
  add_steps(summary, page);
  if (!summary.notes.empty()) {
    page.add("Notes:");
    page.add_some(summary.notes, kShortList, "notes");
  }
  if (!summary.verdict.next.empty()) {
    page.add("");
    page.add("Next: " + summary.verdict.next);
  }
  return page.text();
}

}  // namespace stepmortem
