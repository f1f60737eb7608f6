#include "cli/record/crash_witnesses.h"

#include <sys/wait.h>

#include <csignal>

#include "common/base/exit_status.h"

namespace stepmortem {
namespace {

// The kernel keeps this much of a program's name.
constexpr std::size_t kNameLength = 15;

void add_exit_statuses(const NodeStep& part, std::vector<WitnessedCrash>& crashes) {
  // A wrapper dies of its child's signal, so any descendant's crash explains a task's.
  std::set<std::pair<int, int>> explained;
  for (const auto& crash : crashes) explained.emplace(crash.seen.task, crash.seen.signal);
  for (const auto& [rank, task] : part.tasks) {
    const int status = task.wait_status.value_or(0);
    if (!WIFSIGNALED(status) || !is_crash_signal(WTERMSIG(status))) continue;
    const int pid = task.pid.value_or(0);
    if (explained.count({pid, WTERMSIG(status)}) > 0) continue;
    const bool is_batch = part.step == "batch";
    const bool is_off = part.launch->mode == event::kModeOff;
    crashes.push_back(
        {task.ended,
         {pid, pid, pid, WTERMSIG(status), is_batch ? std::nullopt : std::optional(rank),
          is_batch ? "the batch script" : part.start->program,
          is_off ? "the job ran with --stepmortem=off" : "no recorder saw the crash"}});
  }
}

// The kernel logs other traps as it does a segmentation fault.
int signal_of_kernel_line(const Json& line) {
  if (const auto signal = int_at(line, "signal")) return *signal;
  const auto trap = text_at(line, "trap");
  if (trap == "int3") return SIGTRAP;
  if (trap == "invalid opcode") return SIGILL;
  if (trap == "divide error") return SIGFPE;
  return trap == "stack segment" ? SIGBUS : SIGSEGV;
}

// In a pid namespace, slurmstepd records another pid than the kernel logs.
bool is_line_of_slurmstepd(const NodeStep& part, const Json& line) {
  return int_at(line, "pid") == part.pid ||
         (part.state == StepState::kCrashed && starts_with(text_at(line, "process"), "slurmstepd"));
}

// The kernel's like lines are folded into one finding, which names only the first pid.
void add_kernel_line(const NodeStep& part, const Json& line, std::vector<WitnessedCrash>& crashes) {
  const int pid = int_at(line, "pid").value_or(0);
  const auto process = text_at(line, "process");
  const int signal = signal_of_kernel_line(line);
  if (is_line_of_slurmstepd(part, line)) return;
  bool joined = false;
  for (auto& crash : crashes) {
    const bool is_alike = !crash.stack && !crash.kernel_line && crash.seen.signal == signal &&
                          crash.seen.process.substr(0, kNameLength) == process;
    if (crash.seen.pid != pid && crash.seen.tid != pid && !is_alike) continue;
    crash.kernel_line = &line;
    joined = true;
  }
  if (!joined) {
    crashes.push_back(
        {part.last_seen, {pid, pid, 0, signal, std::nullopt, process}, nullptr, &line});
  }
}

}  // namespace

std::vector<const Finding*> logged_findings(const NodeStep& part, event::LogSource source,
                                            std::string_view kind) {
  std::vector<const Finding*> found;
  for (const auto& log : part.logs) {
    for (const auto& finding : log->findings) {
      if (log->source == source && finding.kind == kind) found.push_back(&finding);
    }
  }
  return found;
}

std::vector<WitnessedCrash> join_crash_witnesses(const NodeStep& part) {
  std::vector<WitnessedCrash> crashes;
  for (const auto& [key, seen] : part.task_crashes) {
    const auto stack = part.stacks.find(seen.stack);
    crashes.push_back({key.first, seen, stack == part.stacks.end() ? nullptr : &stack->second});
  }
  add_exit_statuses(part, crashes);
  for (const Finding* finding : logged_findings(part, event::LogSource::kNode, kind::kSegfault)) {
    add_kernel_line(part, finding->fields, crashes);
  }
  return crashes;
}

}  // namespace stepmortem
