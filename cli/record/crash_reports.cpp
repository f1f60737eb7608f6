#include "cli/record/crash_reports.h"

#include <sys/wait.h>

#include <csignal>

#include "common/base/exit_status.h"

namespace stepmortem {
namespace {

// The kernel keeps this much of a program's name.
constexpr std::size_t kNameLength = 15;

void add_exit_statuses(const NodeStep& node_step, std::vector<JoinedCrash>& crashes) {
  // A wrapper dies of its child's signal, so any descendant's crash explains a task's.
  std::set<std::pair<int, int>> explained;
  for (const auto& crash : crashes) explained.emplace(crash.seen.task, crash.seen.signal);
  for (const auto& [rank, task] : node_step.tasks) {
    const int status = task.wait_status.value_or(0);
    if (!WIFSIGNALED(status) || !is_crash_signal(WTERMSIG(status))) continue;
    const int pid = task.pid.value_or(0);
    if (explained.count({pid, WTERMSIG(status)}) > 0) continue;
    const bool is_batch = node_step.step == kBatchStep;
    const bool is_off = node_step.launch->mode == event::kModeOff;
    crashes.push_back(
        {task.ended,
         {pid, pid, pid, WTERMSIG(status), is_batch ? std::nullopt : std::optional(rank),
          is_batch ? "the batch script" : node_step.start->program,
          is_off ? "the job ran with --stepmortem=off" : "no recorder saw the crash"}});
  }
}

// The kernel logs other traps in the same form as a segmentation fault, so the trap's name decides
// the signal.
int signal_of_kernel_line(const FindingFacts& line) {
  if (line.signal) return *line.signal;
  const std::string& trap = line.trap;
  if (trap == "int3") return SIGTRAP;
  if (trap == "invalid opcode") return SIGILL;
  if (trap == "divide error") return SIGFPE;
  return trap == "stack segment" ? SIGBUS : SIGSEGV;
}

// In a pid namespace, slurmstepd's own pid differs from the one that the kernel logs, so the name
// counts too.
bool is_line_of_slurmstepd(const NodeStep& node_step, const FindingFacts& line) {
  return line.pid == node_step.pid ||
         (node_step.state == StepState::kCrashed && starts_with(line.process, "slurmstepd"));
}

// Kernel lines that read alike were folded into one finding, which names only the first pid. So the
// other crashes are matched by their signal and program.
void add_kernel_line(const NodeStep& node_step, const Finding& finding,
                     std::vector<JoinedCrash>& crashes) {
  const FindingFacts line = read_facts(finding.fields);
  const int pid = line.pid.value_or(0);
  const int signal = signal_of_kernel_line(line);
  if (is_line_of_slurmstepd(node_step, line)) return;
  bool joined = false;
  for (auto& crash : crashes) {
    const bool is_alike = !crash.stack && !crash.kernel_line && crash.seen.signal == signal &&
                          crash.seen.process.substr(0, kNameLength) == line.process;
    if (crash.seen.pid != pid && crash.seen.tid != pid && !is_alike) continue;
    crash.kernel_line = &finding;
    joined = true;
  }
  if (!joined) {
    crashes.push_back({node_step.last_seen,
                       {pid, pid, 0, signal, std::nullopt, line.process},
                       nullptr,
                       &finding});
  }
}

}  // namespace

std::vector<const Finding*> logged_findings(const NodeStep& node_step, event::LogSource source,
                                            std::string_view kind) {
  std::vector<const Finding*> found;
  for (const auto& log : node_step.logs) {
    for (const auto& finding : log->findings) {
      if (log->source == source && finding.kind == kind) found.push_back(&finding);
    }
  }
  return found;
}

std::vector<JoinedCrash> join_crash_reports(const NodeStep& node_step) {
  std::vector<JoinedCrash> crashes;
  for (const auto& [key, seen] : node_step.task_crashes) {
    const auto stack = node_step.stacks.find(seen.stack);
    crashes.push_back(
        {key.first, seen, stack == node_step.stacks.end() ? nullptr : &stack->second});
  }
  add_exit_statuses(node_step, crashes);
  for (const Finding* finding :
       logged_findings(node_step, event::LogSource::kNode, kind::kSegfault)) {
    add_kernel_line(node_step, *finding, crashes);
  }
  return crashes;
}

}  // namespace stepmortem
