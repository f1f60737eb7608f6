#include "cli/summary/summary.h"

#include <algorithm>

#include "cli/summary/job_findings.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

void identify_job(const Json& start, Summary& summary) {
  if (!summary.uid) summary.uid = integer_at(start, "uid");
  if (summary.user.empty()) summary.user = text_at(start, "user");
  if (const auto array = integer_at(start, "array_job")) {
    summary.alias = format("{}_{}", *array, integer_at(start, "array_task").value_or(0));
  } else if (const auto leader = integer_at(start, "het_job")) {
    summary.alias = format("{}+{}", *leader, integer_at(start, "het_offset").value_or(0));
  }
}

void note_gaps(const Step& step, std::vector<std::string>& notes) {
  std::set<std::string> lost;
  std::set<std::string> cut_short;
  std::set<std::string> with_orphans;
  std::size_t unfinished = 0;
  for (const auto& part : step.parts) {
    if (part.events_lost) lost.insert(part.node);
    if (flag_at(keys_of(part.end), "exit_hook_skipped")) cut_short.insert(part.node);
    if (part.state < StepState::kVanished || flag_at(keys_of(part.vanished), "rebooted")) continue;
    for (const auto& [rank, task] : part.tasks) {
      if (task.wait_status) continue;
      ++unfinished;
      with_orphans.insert(part.node);
    }
  }
  if (!lost.empty()) {
    notes.push_back(format("Events of step {} were lost on {}: the spool could not be written.",
                           step.name, compress_hostlist(lost)));
  }
  if (!cut_short.empty()) {
    notes.push_back(format("On {}, slurmstepd of step {} exited without its usual clean-up.",
                           compress_hostlist(cut_short), step.name));
  }
  if (unfinished > 0) {
    notes.push_back(
        format("On {}, {} of step {} had no exit recorded when slurmstepd died, and "
               "may still be running.",
               compress_hostlist(with_orphans), count_of(unfinished, "task"), step.name));
  }
  const Json& start = keys_of(step.parts.front().start);
  const auto node_count = integer_at(start, "node_count").value_or(0);
  if (step.name != "extern" && node_count > static_cast<std::int64_t>(step.parts.size())) {
    const auto list = text_at(start, "node_list");
    notes.push_back(format("Step {} ran on {} nodes{}, but these events are from {} only.",
                           step.name, node_count, list.empty() ? "" : format(" ({})", list),
                           nodes_of(step)));
  }
}

}  // namespace

Summary summarize(std::uint32_t job, const Events& events) {
  Summary summary;
  summary.job = job;
  summary.notes = events.notes;
  summary.steps = assemble_steps(events.list);
  for (const auto& step : summary.steps) {
    for (const auto& part : step.parts) identify_job(keys_of(part.start), summary);
    // A requeue kills the tasks of the run before it, which is no failure of the job.
    if (step.restart == summary.steps.back().restart || step.state >= StepState::kVanished) {
      summary.state = std::max(summary.state, step.state);
    }
    summary.last_seen = std::max(summary.last_seen, step.last_seen);
    note_gaps(step, summary.notes);
  }
  summary.crashes = merge_crashes(summary.steps);
  summary.findings = judge_job(job, summary.steps, summary.crashes);
  summary.verdict = reach_verdict(summary.steps, summary.findings);
  return summary;
}

}  // namespace stepmortem
