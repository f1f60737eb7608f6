#include <sys/wait.h>

#include <csignal>

#include "cli/findings/commands.h"
#include "cli/findings/job_end.h"
#include "cli/findings/job_findings.h"
#include "cli/findings/statuses.h"
#include "cli/record/crash_reports.h"
#include "common/base/exit_status.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

// This collects the nodes of one step on which something happened, and where and when it happened
// first.
struct Occurrences {
  std::set<std::string> nodes;
  Duration first{};
  std::string first_node;

  void add(const std::string& node, Duration time) {
    if (nodes.empty() || time < first) {
      first = time;
      first_node = node;
    }
    nodes.insert(node);
  }

  JobFinding place(Finding finding, const Step& step) const {
    finding.fields["step"] = step.name;
    JobFinding placed(std::move(finding), nodes, step.restart, first);
    placed.first_node = first_node;
    placed.steps = {step.name};
    return placed;
  }
};

// `ulimit -s` is the limit for the main thread. Other threads get the same size, unless their
// program asks for another.
void add_stack_overflow(const Crash& crash, Finding& finding) {
  const bool is_main = crash.thread.tid == crash.pid;
  finding.detail +=
      is_main ? ", by a stack overflow" : ", by a stack overflow in one of its threads";
  if (crash.stack_limit)
    finding.detail += format(" (ulimit -s is {} KiB)", *crash.stack_limit >> 10);
  finding.next = format("Look for endless recursion or large local arrays, or raise {}.",
                        is_main ? "ulimit -s" : "OMP_STACKSIZE or the threads' stack size");
  finding.fields["stack_overflow"] = true;
  put(finding.fields, "stack_limit", crash.stack_limit);
}

// The job's owner may have rebuilt it, or an admin may have updated the site's software.
void add_overwritten_library(const Crash& crash, Finding& finding) {
  finding.detail += format(", after {} was overwritten under it", crash.overwritten);
  finding.blame = Blame::kUnknown;
  finding.next =
      "Run the job again. Replace a library that jobs may be using with mv or install, and not "
      "with cp.";
  finding.fields["overwritten"] = crash.overwritten;
}

Finding describe_crash(std::uint32_t job, const Crash& crash) {
  const auto where = compress_hostlist(crash.nodes);
  if (crash.of_slurmstepd) {
    const char* alike = crash.count == 1   ? ""
                        : crash.count == 2 ? ", the same way both times"
                                           : ", the same way each time";
    return {kind::kStepdCrashed,
            format("slurmstepd crashed with {} on {}{}", describe_signal(crash), where, alike),
            format("Run \"stepmortem bundle {0} --redact -o {0}.tar.gz\", and send that to whoever "
                   "maintains "
                   "the modules at the top of the stack: Slurm, or a plugin's author.",
                   job)};
  }
  const Stack& frames = crash.thread.frames;
  const auto function = frames.empty() ? "" : frames[first_telling_frame(frames)].function;
  return {
      kind::kTaskCrashed,
      format("{}{} crashed with {}{} on {}", crash.process,
             crash.ranks.empty() ? "" : format(" ({})", describe_ranks(crash.ranks)),
             describe_signal(crash), function.empty() ? "" : " in " + function.substr(0, 80),
             where),
      frames.empty()
          ? kReadTheOutput
          : "Pass the stack to the job's owner, or to whoever maintains the library at its top."};
}

JobFinding crash_finding(std::uint32_t job, const Crash& crash) {
  Finding finding = describe_crash(job, crash);
  finding.count = crash.count;
  if (crash.stack_overflow) add_stack_overflow(crash, finding);
  if (!crash.overwritten.empty()) add_overwritten_library(crash, finding);
  finding.fields["step"] = in_step_order({crash.steps.begin(), crash.steps.end()}).front();
  put(finding.fields, "signal", crash.signal);
  put(finding.fields, "ranks", compress_numbers(crash.ranks));
  put(finding.fields, "assertion", crash.assertion);
  for (const auto& frame : crash.thread.frames)
    put(finding.fields, "mpi_call", mpi_call_name(frame));
  JobFinding placed(std::move(finding), crash.nodes, crash.restart, crash.first);
  placed.first_node = crash.first_node;
  placed.steps = crash.steps;
  placed.failed_assertion = crash.assertion_site;
  placed.was_sent_signal = crash.sent_by_kill;
  return placed;
}

void add_vanished(const Step& step, bool rebooted, std::vector<JobFinding>& findings) {
  Occurrences gone;
  Duration booted_at{};
  for (const auto& node_step : step.node_steps) {
    if (node_step.state != StepState::kVanished || node_step.vanished->rebooted != rebooted)
      continue;
    gone.add(node_step.node, node_step.last_seen);
    booted_at = std::max(booted_at, node_step.vanished->booted_at.value_or(Duration()));
  }
  if (gone.nodes.empty()) return;
  const auto where = compress_hostlist(gone.nodes);
  Finding finding =
      rebooted ? Finding(kind::kNodeRebooted,
                         format("step {} never ended on {}, which has rebooted since it began",
                                step.name, where),
                         "Look for a panic in the node's console log, pstore or kdump.")
               : Finding(kind::kStepdVanished,
                         format("slurmstepd of step {} vanished on {}: it neither ended the step "
                                "nor caught a crash, as after SIGKILL",
                                step.name, where),
                         "Read slurmd's log and dmesg on the node for who killed it, and look "
                         "for tasks that it left running.");
  finding.count = gone.nodes.size();
  if (booted_at > gone.first) {
    finding.detail += format("; it was up again at {}", format_time(booted_at));
    finding.fields["booted_us"] = booted_at.count();
  }
  findings.push_back(gone.place(std::move(finding), step));
  // A node that dies writes nothing, so its last event may be from the step's start.
  findings.back().is_timed = !rebooted;
}

void add_unlaunched(const Step& step, std::vector<JobFinding>& findings) {
  Occurrences where;
  const NodeStep* sample = nullptr;
  for (const auto& node_step : step.node_steps) {
    if (node_step.state != StepState::kFailed || !launched_no_task(node_step)) continue;
    where.add(node_step.node, node_step.last_seen);
    sample = &node_step;
  }
  if (!sample) return;
  const auto nodes = compress_hostlist(where.nodes);
  const auto who = step.name == kBatchStep ? "the batch script" : "step " + step.name;
  Finding finding(kind::kLaunchFailed, format("{} could not be launched on {}", who, nodes),
                  format("Read slurmd's log on {} for slurmstepd's error.", nodes));
  const auto* output = first_of(sample->outputs, [](auto& one) { return !one->problem.empty(); });
  if (output) {
    finding.detail += ": " + (*output)->problem;
    finding.blame = (*output)->is_users_mistake ? Blame::kApplication : Blame::kUnknown;
    finding.next =
        (*output)->is_users_mistake
            ? "Make that folder, or give --output and --error a path that the user can write."
            : format("Check that file system on {}.", nodes);
  } else if (sample->end->before_user_init || !sample->end->no_task) {
    finding.detail += ", as happens when an output file cannot be opened or a SPANK plugin fails";
    finding.blame = Blame::kUnknown;
  }
  findings.push_back(where.place(std::move(finding), step));
}

// The cgroup's count of OOM kills only rises, so tasks that failed later show it too, and each kill
// is given to one task only. If the kernel's log names only a child of a task, the first task that
// failed is taken for its parent.
std::set<int> find_ranks_out_of_memory(const NodeStep& node_step) {
  std::vector<std::pair<Duration, int>> failed;
  for (const auto& [rank, task] : node_step.tasks) {
    if (task.wait_status.value_or(0) != 0) failed.emplace_back(task.ended, rank);
  }
  std::sort(failed.begin(), failed.end());
  std::set<int> named;
  for (const Finding* finding : logged_findings(node_step, event::LogSource::kNode, kind::kOom)) {
    named.insert(read_facts(finding->fields).pid.value_or(0));
  }
  std::set<int> ranks;
  for (const auto& [ended, rank] : failed) {
    const Task& task = node_step.tasks.at(rank);
    if (named.count(task.pid.value_or(-1)) > 0 || task.oom_kills > static_cast<int>(ranks.size()))
      ranks.insert(rank);
  }
  if (ranks.empty() && !named.empty() && !failed.empty()) ranks.insert(failed.front().second);
  return ranks;
}

// A shell, and srun, exit with 128 plus the signal that ended their command.
std::optional<int> signal_from_outside(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  const bool is_kill =
      WIFSIGNALED(status) ? signal != SIGPIPE : signal == SIGTERM || signal == SIGKILL;
  return is_kill ? std::optional(signal) : std::nullopt;
}

// This says what else the node saw that can explain a task's exit status.
enum class Circumstance { kNone, kAfterSigterm, kOutOfMemory };

// These facts are gathered from all nodes of one run of a job.
struct RunFacts {
  std::set<Duration> sigterms;
  bool ended_by_itself = false;
};

std::map<int, RunFacts> gather_run_facts(const std::vector<Step>& steps) {
  std::map<int, RunFacts> runs;
  for (const auto& step : steps) {
    RunFacts& run = runs[step.restart];
    for (const auto& node_step : step.node_steps) {
      for (const auto& signal : node_step.signals) run.sigterms.insert(signal.happened_at());
      run.ended_by_itself |= node_step.step == kBatchStep && ended_by_itself(node_step);
    }
  }
  return runs;
}

// A program may catch Slurm's SIGTERM and exit with any status, as mpirun does.
bool exited_on_sigterm(const NodeStep& node_step, const Task& task) {
  const int status = task.wait_status.value_or(0);
  if (!WIFEXITED(status) || signal_from_outside(status)) return false;
  return any_of(node_step.signals, [&](const auto& sent) {
    const Duration since = task.ended - sent.happened_at();
    return sent->signal == SIGTERM && since >= Duration() && since < kLongestShutdown;
  });
}

Finding describe_end(std::uint32_t job, std::string seen, int status, Circumstance circumstance,
                     const RunFacts& run) {
  if (circumstance == Circumstance::kOutOfMemory) {
    return {kind::kOom, seen + ", having run out of memory", "Ask for more memory, or use less."};
  }
  auto signal = signal_from_outside(status);
  if (circumstance == Circumstance::kAfterSigterm) {
    signal = SIGTERM;
    seen += ", after Slurm sent SIGTERM";
  }
  if (circumstance == Circumstance::kAfterSigterm && run.ended_by_itself) {
    Finding finding(kind::kTaskKilled, seen + " that did not end the job",
                    "Read the job's own output. The signal was a warning (--signal), or was meant "
                    "for one step.");
    finding.fields["signal"] = SIGTERM;
    return finding;
  }
  const UsualMeaning meaning = usual_meaning_of(status);
  if (circumstance == Circumstance::kNone) seen += meaning.remark;
  if (!signal)
    return {kind::kTaskFailed, seen, meaning.next.empty() ? kReadTheOutput : meaning.next};
  // Slurm sends SIGTERM before it sends SIGKILL. A SIGKILL without that may as well have come from
  // the kernel, so its blame stays unknown.
  const bool was_asked = *signal == SIGTERM || *signal == SIGINT;
  Finding finding(
      kind::kTaskKilled, seen,
      format("A cancel{} look like this; \"sacct -j {}\" says which it was.",
             was_asked ? " and a time limit both" : ", a time limit and a memory limit all", job));
  if (was_asked) finding.blame = Blame::kNone;
  if (!was_asked && !meaning.next.empty()) finding.next = meaning.next;
  finding.fields["signal"] = *signal;
  return finding;
}

// Under a launcher, Slurm's ranks only number the launcher's daemons. They are left out, because
// they say nothing about the program's own ranks.
std::string describe_tasks(const Step& step, const std::set<long>& ranks) {
  if (step.name == kBatchStep) return "the batch script";
  if (runs_a_launcher(step))
    return format("{} in step {}", step.node_steps.front().start->program, step.name);
  return format("{} of step {}", describe_ranks(ranks), step.name);
}

// Returns the earliest exit with each status. Ranks that exit with the same status well after that,
// as they do after a time-out, get a finding of their own.
std::map<int, Duration> find_first_exits(const Step& step) {
  std::map<int, Duration> first_exits;
  for (const auto& node_step : step.node_steps) {
    for (const auto& [rank, task] : node_step.tasks) {
      const int status = task.wait_status.value_or(0);
      if (status == 0 || !WIFEXITED(status) || signal_from_outside(status)) continue;
      Duration& first = first_exits.try_emplace(status, task.ended).first->second;
      first = std::min(first, task.ended);
    }
  }
  return first_exits;
}

void add_task_ends(std::uint32_t job, const Step& step, const RunFacts& run, Duration skew,
                   std::vector<JobFinding>& findings) {
  std::map<std::tuple<int, Circumstance, bool>, std::pair<Occurrences, std::set<long>>> by_end;
  const auto first_exits = find_first_exits(step);
  for (const auto& node_step : step.node_steps) {
    const auto out_of_memory = find_ranks_out_of_memory(node_step);
    for (const auto& [rank, task] : node_step.tasks) {
      const int status = task.wait_status.value_or(0);
      if (status == 0 || (WIFSIGNALED(status) && is_crash_signal(WTERMSIG(status)))) continue;
      const auto circumstance = out_of_memory.count(rank) > 0        ? Circumstance::kOutOfMemory
                                : exited_on_sigterm(node_step, task) ? Circumstance::kAfterSigterm
                                                                     : Circumstance::kNone;
      const bool is_late = circumstance == Circumstance::kNone && first_exits.count(status) > 0 &&
                           task.ended > first_exits.at(status) + skew;
      auto& [where, ranks] =
          by_end[{WIFSIGNALED(status) ? WTERMSIG(status) : status, circumstance, is_late}];
      where.add(node_step.node, task.ended);
      ranks.insert(rank);
    }
  }
  for (const auto& [end, group] : by_end) {
    const auto& [status, circumstance, is_late] = end;
    const auto& [where, ranks] = group;
    const auto how = describe_wait_status(status, ranks.size() > 1 && !runs_a_launcher(step));
    const auto seen =
        format("{} {} on {}", describe_tasks(step, ranks), how, compress_hostlist(where.nodes));
    Finding finding = describe_end(job, seen, status, circumstance, run);
    finding.count = ranks.size();
    finding.fields["ranks"] = compress_numbers(ranks);
    if (WIFSIGNALED(status)) finding.fields["signal"] = WTERMSIG(status);
    if (WIFEXITED(status)) finding.fields["exit_code"] = WEXITSTATUS(status);
    findings.push_back(where.place(std::move(finding), step));
  }
}

void add_stuck(const Step& step, std::vector<JobFinding>& findings) {
  Occurrences where;
  std::vector<WaitingProcess> processes;
  std::size_t count = 0;
  for (const auto& node_step : step.node_steps) {
    for (const auto& stuck : node_step.stuck) {
      where.add(node_step.node, stuck.time);
      count += stuck->processes.size();
      if (processes.empty()) processes = stuck->processes;
    }
  }
  if (processes.empty()) return;
  const WaitingProcess& first = processes[0];
  Finding finding(kind::kUnkillable,
                  format("SIGKILL did not end {} of step {} on {}; {} {}",
                         count == 1 ? "a process" : format("{} processes", count), step.name,
                         compress_hostlist(where.nodes), first.name, describe_wait(first)),
                  "The kernel stack (--json) shows which driver or file system it waits for. "
                  "Repair that, or reboot.");
  finding.count = count;
  finding.fields["processes"] = to_json(processes);
  findings.push_back(where.place(std::move(finding), step));
}

}  // namespace

std::vector<JobFinding> judge_processes(std::uint32_t job, const std::vector<Step>& steps,
                                        const std::vector<Crash>& crashes, Duration skew) {
  auto findings = transformed(crashes, [&](const Crash& one) { return crash_finding(job, one); });
  std::map<int, JobFinding> ends_by_run;
  const auto runs = gather_run_facts(steps);
  for (const auto& step : steps) {
    const RunFacts& run = runs.at(step.restart);
    for (const bool rebooted : {true, false}) add_vanished(step, rebooted, findings);
    add_unlaunched(step, findings);
    add_task_ends(job, step, run, skew, findings);
    add_stuck(step, findings);
    for (const auto& node_step : step.node_steps) {
      if (auto end = judge_job_end(job, node_step, run.sigterms))
        ends_by_run.emplace(step.restart, std::move(*end));
    }
  }
  judge_commands(steps, skew, findings);
  for (auto& [run, end] : ends_by_run) findings.push_back(std::move(end));
  sort_by(findings, [](const JobFinding& one) { return one.time; });
  return findings;
}

JobFinding judge_reported_rank(const JobFinding& launchers_end, const JobFinding& report,
                               const std::set<std::string>& nodes) {
  const auto signal = report.facts.signal;
  const auto code = report.facts.exit_code;
  const std::set<long> rank{*report.facts.rank};
  JobFinding finding = launchers_end;
  finding.kind = !signal                    ? kind::kTaskFailed
                 : is_crash_signal(*signal) ? kind::kTaskCrashed
                                            : kind::kTaskKilled;
  finding.blame = finding.meaning().blame;
  finding.detail = format("{} {}", describe_ranks_on(rank, nodes),
                          signal ? "was killed by " + signal_name(*signal)
                          : code ? format("exited with status {}", *code)
                                 : "left without MPI_Finalize");
  finding.next = signal ? report.next : kReadTheOutput;
  finding.log = report.log;
  finding.facts.ranks = compress_numbers(rank);
  finding.facts.signal = signal;
  if (!nodes.empty()) finding.nodes = nodes;
  return finding;
}

}  // namespace stepmortem
