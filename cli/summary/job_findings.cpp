#include "cli/summary/job_findings.h"

#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/summary/step_fabric.h"
#include "common/base/exit_status.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

Finding placed(Finding finding, const std::set<std::string>& nodes, int restart) {
  finding.fields["nodes"] = compress_hostlist(nodes);
  finding.fields["restart"] = restart;
  return finding;
}

Finding crash_finding(std::uint32_t job, const Crash& crash) {
  const char* alike = crash.count == 1   ? ""
                      : crash.count == 2 ? ", the same way both times"
                                         : ", the same way each time";
  Finding finding(kind::kStepdCrashed, Severity::kFail, Blame::kSlurm,
                  format("slurmstepd crashed with {} on {}{}", describe_signal(crash),
                         compress_hostlist(crash.nodes), alike),
                  format("Send the output of \"stepmortem show {} --full\" to whoever maintains "
                         "the modules at the top of the stack: Slurm, or a plugin's author.",
                         job));
  finding.count = crash.count;
  put(finding.fields, "signal", crash.signal);
  return placed(std::move(finding), crash.nodes, crash.restart);
}

void add_vanished(const Step& step, bool rebooted, std::vector<Finding>& findings) {
  std::set<std::string> nodes;
  for (const auto& part : step.parts) {
    if (part.state == StepState::kVanished &&
        flag_at(keys_of(part.vanished), "rebooted").value_or(false) == rebooted) {
      nodes.insert(part.node);
    }
  }
  if (nodes.empty()) return;
  const auto where = compress_hostlist(nodes);
  Finding finding =
      rebooted ? Finding(kind::kNodeRebooted, Severity::kFail, Blame::kNode,
                         format("step {} never ended on {}, which has rebooted since it began",
                                step.name, where),
                         "Look for a panic in the node's console log, pstore or kdump.")
               : Finding(kind::kStepdVanished, Severity::kFail, Blame::kSlurm,
                         format("slurmstepd of step {} vanished on {}: it neither ended the step "
                                "nor caught a crash, as after SIGKILL",
                                step.name, where),
                         "Read slurmd's log and dmesg on the node for who killed it, and look "
                         "for tasks that it left running.");
  finding.count = nodes.size();
  finding.fields["step"] = step.name;
  findings.push_back(placed(std::move(finding), nodes, step.restart));
}

// The tasks of one step that ended with one status.
struct TaskEnd {
  const Step* step = nullptr;
  int status = 0;
  Duration first{};
  std::set<long> ranks;
  std::set<std::string> nodes;
};

std::vector<TaskEnd> group_failed_tasks(const std::vector<Step>& steps) {
  std::vector<TaskEnd> ends;
  for (const auto& step : steps) {
    std::map<int, TaskEnd> by_status;
    for (const auto& part : step.parts) {
      for (const auto& [rank, task] : part.tasks) {
        if (task.wait_status.value_or(0) == 0) continue;
        const int status = *task.wait_status & ~WCOREFLAG;
        TaskEnd& end = by_status.emplace(status, TaskEnd{&step, status, task.ended}).first->second;
        end.first = std::min(end.first, task.ended);
        end.ranks.insert(rank);
        end.nodes.insert(part.node);
      }
    }
    for (auto& entry : by_status) ends.push_back(std::move(entry.second));
  }
  std::stable_sort(ends.begin(), ends.end(),
                   [](const TaskEnd& a, const TaskEnd& b) { return a.first < b.first; });
  return ends;
}

Finding task_finding(std::uint32_t job, const TaskEnd& end) {
  const auto who = end.step->name == "batch"
                       ? std::string("the batch script")
                       : format("{}rank {} of step {}", end.ranks.size() == 1 ? "" : "each of ",
                                compress_numbers(end.ranks), end.step->name);
  const auto seen =
      format("{} {} on {}", who, describe_wait_status(end.status), compress_hostlist(end.nodes));
  const bool from_outside = WIFSIGNALED(end.status) && !is_crash_signal(WTERMSIG(end.status));
  Finding finding = from_outside
                        ? Finding(kind::kTaskKilled, Severity::kWarn, Blame::kUnknown, seen,
                                  format("A cancel, a time limit and a memory limit all look like "
                                         "this; \"sacct -j {}\" says which it was.",
                                         job))
                        : Finding(kind::kTaskFailed, Severity::kFail, Blame::kApplication, seen,
                                  "Read the job's own output.");
  finding.count = end.ranks.size();
  finding.fields["step"] = end.step->name;
  finding.fields["ranks"] = compress_numbers(end.ranks);
  if (WIFSIGNALED(end.status)) finding.fields["signal"] = WTERMSIG(end.status);
  if (WIFEXITED(end.status)) finding.fields["exit_code"] = WEXITSTATUS(end.status);
  return placed(std::move(finding), end.nodes, end.step->restart);
}

void add_fabric_findings(const std::vector<Step>& steps, std::vector<Finding>& findings) {
  struct Merged {
    Finding finding;
    std::set<std::string> nodes;
  };
  std::map<std::pair<int, std::string>, Merged> by_summary;
  for (const auto& step : steps) {
    for (const auto& part : step.parts) {
      for (const auto& finding : judge_step_fabric(part)) {
        Merged& merged = by_summary[{step.restart, finding.summary}];
        if (flag_at(merged.finding.fields, "during_step") != true) merged.finding = finding;
        merged.nodes.insert(part.node);
      }
    }
  }
  for (auto& [key, merged] : by_summary) {
    merged.finding.count = merged.nodes.size();
    merged.finding.summary.insert(0, format("on {}, ", compress_hostlist(merged.nodes)));
    findings.push_back(placed(std::move(merged.finding), merged.nodes, key.first));
  }
}

}  // namespace

std::vector<Finding> judge_job(std::uint32_t job, const std::vector<Step>& steps,
                               const std::vector<Crash>& crashes) {
  std::vector<Finding> findings;
  findings.reserve(crashes.size());
  for (const auto& crash : crashes) findings.push_back(crash_finding(job, crash));
  for (const bool rebooted : {true, false}) {
    for (const auto& step : steps) add_vanished(step, rebooted, findings);
  }
  for (const auto& end : group_failed_tasks(steps)) findings.push_back(task_finding(job, end));
  add_fabric_findings(steps, findings);
  return findings;
}

}  // namespace stepmortem
