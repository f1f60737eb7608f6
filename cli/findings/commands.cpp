#include "cli/findings/commands.h"

#include <sys/wait.h>

#include <csignal>

#include "cli/findings/job_end.h"
#include "cli/findings/statuses.h"
#include "cli/record/crash_reports.h"
#include "common/base/exit_status.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;
using event::FailedCommand;

// A script that waits longer than this after starting something has left it running on purpose, as
// it does with a server.
constexpr Duration kLongestOversight = 30s;

std::vector<FailedCommand> failed_commands_of(const NodeStep& node_step) {
  auto commands = node_step.commands->failed;
  for (auto& command : commands) {
    command.started += node_step.commands.correction;
    command.ended += node_step.commands.correction;
  }
  return commands;
}

bool has_failed_task(const NodeStep& node_step) {
  return any_of(node_step.tasks,
                [](auto& task) { return task.second.wait_status.value_or(0) != 0; });
}

bool is_from(const JobFinding& finding, const NodeStep& node_step) {
  return finding.restart == node_step.restart && finding.steps.count(node_step.step) > 0 &&
         finding.nodes.count(node_step.node) > 0;
}

// A script exits with the status of its last command, or with one that it has saved. Many commands
// exit with 1, so a program is likelier than a utility, unless the script ended with that utility.
void name_failed_command(const NodeStep& node_step, JobFinding& exit) {
  const FailedCommand* likeliest = nullptr;
  const auto commands = failed_commands_of(node_step);
  for (const auto& command : commands) {
    if (command.program.empty() || !command.wait_status || command.ended > exit.time) continue;
    const bool is_same = exit_code_of(*command.wait_status) == exit.facts.exit_code;
    const bool may_be_reason =
        command.is_utility ? is_same && command.is_unrecovered && exit.time - command.ended < 1s
                           : command.is_unrecovered || (is_same && exit.facts.exit_code != 1);
    const bool follows_program = likeliest && !likeliest->is_utility && likeliest->is_unrecovered;
    if (may_be_reason && (!follows_program || (is_same && !command.is_utility)))
      likeliest = &command;
  }
  if (likeliest && likeliest->program != "srun")
    exit.fields["command"] = exit.command = likeliest->program;
}

JobFinding place_in(const NodeStep& node_step, Finding finding, Duration time) {
  finding.fields["step"] = node_step.step;
  JobFinding placed(std::move(finding), {node_step.node}, *node_step.restart, time);
  placed.first_node = node_step.node;
  placed.steps = {node_step.step};
  placed.is_of_command = placed.is_unrecovered = true;
  return placed;
}

JobFinding describe_command(const NodeStep& node_step, const FailedCommand& command) {
  const auto name = command.program.empty() ? "a command" : command.program;
  const Task* script = script_of(node_step);
  const bool outlived_script = !command.wait_status || (script && command.ended >= script->ended);
  const int status = command.wait_status.value_or(SIGKILL);
  Finding finding = outlived_script
                        ? Finding(kind::kTaskKilled,
                                  format("{} was still running on {}", name, node_step.node), "")
                        : Finding(WIFSIGNALED(status) ? kind::kTaskKilled : kind::kTaskFailed,
                                  format("{} {} on {}{}", name, describe_wait_status(status),
                                         node_step.node, usual_meaning_of(status).remark),
                                  kReadTheOutput);
  finding.fields[WIFSIGNALED(status) ? "signal" : "exit_code"] =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  put(finding.fields, "command", command.program);
  JobFinding placed = place_in(node_step, std::move(finding), command.ended);
  placed.command = command.program;
  placed.is_of_utility = command.is_utility;
  placed.was_not_awaited = outlived_script && script && !command.is_utility &&
                           script->ended - command.started < kLongestOversight;
  return placed;
}

// The kernel names the process that it killed. Slurm's notice in the output says only that there
// was one, and anybody can print it, so a command must have been killed too.
std::optional<JobFinding> find_oom_kill(const NodeStep& node_step) {
  const auto logged = logged_findings(node_step, event::LogSource::kNode, kind::kOom);
  const auto commands = failed_commands_of(node_step);
  const auto* killed = first_of(commands, [](const FailedCommand& one) {
    return one.wait_status && exit_code_of(*one.wait_status) == 128 + SIGKILL;
  });
  const bool slurm_says_so =
      !logged_findings(node_step, event::LogSource::kStderr, kind::kOom).empty();
  if (logged.empty() && !(killed && slurm_says_so)) return std::nullopt;
  const auto name = logged.empty() ? killed->program : read_facts(logged.front()->fields).process;
  return place_in(node_step,
                  {kind::kOom,
                   format("{} was killed on {}, having run out of memory",
                          name.empty() ? "a process" : name, node_step.node),
                   "Ask for more memory, or use less."},
                  killed ? killed->ended : node_step.last_seen);
}

void add_hidden_failures(const NodeStep& node_step, bool has_failed_step,
                         std::vector<JobFinding>& findings) {
  const auto oom_kill = find_oom_kill(node_step);
  if (oom_kill) findings.push_back(*oom_kill);
  for (const auto& command : failed_commands_of(node_step)) {
    if (!command.may_have_lost_work() || (oom_kill && oom_kill->time == command.ended)) continue;
    // The step's own finding says more than srun's status.
    if (command.program == "srun" && has_failed_step && command.wait_status &&
        command.ended < node_step.last_seen - 1s)
      continue;
    JobFinding* crash = first_of(findings, [&](const JobFinding& one) {
      return one.kind == kind::kTaskCrashed && is_from(one, node_step) &&
             one.time >= command.started && one.time <= command.ended;
    });
    if (crash) crash->is_unrecovered = true;
    if (crash) continue;
    JobFinding finding = describe_command(node_step, command);
    if (command.program != "srun" || !has_failed_step || finding.was_not_awaited)
      findings.push_back(std::move(finding));
  }
}

// Returns whether the job did any work well after the step had failed.
bool was_recovered_from(const Step& failed, const JobFinding& failure,
                        const std::vector<Step>& steps, Duration skew) {
  const auto shows_it = [&](const NodeStep& where, Duration started, Duration ended) {
    // A monitor that runs beside the work is killed when the work is done.
    if (failure.kind == kind::kTaskKilled) return ended > failed.started;
    return started >
           (where.node == failure.first_node ? failure.time : time_to_follow(failed, skew));
  };
  return any_of(steps, [&](const Step& step) {
    if (step.restart != failed.restart) return false;
    const NodeStep& first = step.node_steps.front();
    if (is_sruns(step))
      return step.state == StepState::kCompleted && shows_it(first, first.started, step.last_seen);
    const auto& commands = first.commands;
    return commands->success_started && commands->success_ended &&
           shows_it(first, *commands->success_started + commands.correction,
                    *commands->success_ended + commands.correction);
  });
}

const Task* find_script(const std::vector<Step>& steps, int restart) {
  const auto* batch =
      first_of(steps, [&](auto& one) { return one.restart == restart && one.name == kBatchStep; });
  return batch ? script_of(batch->node_steps.front()) : nullptr;
}

void mark_unrecovered_step(const Step& step, const std::vector<Step>& steps, Duration skew,
                           std::vector<JobFinding>& findings) {
  const Task* script = find_script(steps, step.restart);
  for (auto& finding : findings) {
    if (finding.restart != step.restart || finding.steps.count(step.name) == 0 ||
        was_recovered_from(step, finding, steps, skew))
      continue;
    finding.is_unrecovered = true;
    finding.was_not_awaited = finding.kind == kind::kTaskKilled && script &&
                              finding.time >= script->ended &&
                              script->ended - step.started < kLongestOversight;
  }
}

}  // namespace

void judge_commands(const std::vector<Step>& steps, Duration skew,
                    std::vector<JobFinding>& findings) {
  std::set<int> runs_with_failed_step;
  // A loop may run thousands of steps, and only the last few can be unrecovered from.
  constexpr std::size_t kMostStepsJudged = 64;
  std::size_t judged = 0;
  for (auto step = steps.rbegin(); step != steps.rend() && judged < kMostStepsJudged; ++step) {
    if (!is_sruns(*step) || !any_of(step->node_steps, has_failed_task)) continue;
    runs_with_failed_step.insert(step->restart);
    mark_unrecovered_step(*step, steps, skew, findings);
    ++judged;
  }
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) {
      if (!node_step.end || (!node_step.commands && node_step.logs.empty())) continue;
      if (!has_failed_task(node_step)) {
        add_hidden_failures(node_step, runs_with_failed_step.count(step.restart) > 0, findings);
        continue;
      }
      for (auto& finding : findings) {
        if (finding.facts.exit_code && finding.first_node == node_step.node &&
            is_from(finding, node_step))
          name_failed_command(node_step, finding);
      }
    }
  }
}

}  // namespace stepmortem
