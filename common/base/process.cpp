#include "common/base/process.h"

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {

std::optional<ProcessStatus> parse_process_status(std::string_view stat) {
  // A program picks its own name, brackets and blanks included.
  const auto open = stat.find('(');
  const auto close = stat.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const auto fields = words(stat.substr(close + 1));
  const auto field = [&](std::size_t number_in_proc5) { return fields[number_in_proc5 - 3]; };
  if (fields.size() < 20) return std::nullopt;

  ProcessStatus status;
  status.pid = parse_integer<pid_t>(trim(stat.substr(0, open))).value_or(0);
  status.name = stat.substr(open + 1, close - open - 1);
  status.state = field(3)[0];
  status.parent = parse_integer<pid_t>(field(4)).value_or(0);
  status.group = parse_integer<pid_t>(field(5)).value_or(0);
  status.session = parse_integer<pid_t>(field(6)).value_or(0);
  status.threads = parse_integer<int>(field(20)).value_or(0);
  status.start_ticks = parse_integer<std::uint64_t>(field(22)).value_or(0);
  return status;
}

std::optional<ProcessStatus> read_process_status(pid_t pid) {
  return parse_process_status(read_attribute(format("/proc/{}/stat", pid)).value_or(""));
}

std::string boot_id() {
  return read_attribute("/proc/sys/kernel/random/boot_id").value_or("");
}

std::vector<ProcessStatus> list_processes() {
  std::vector<ProcessStatus> processes;
  for (const auto& name : list_directory("/proc").value_or({})) {
    const auto pid = parse_integer<pid_t>(name);
    auto process = pid ? read_process_status(*pid) : std::nullopt;
    // A zombie has exited, unless only its first thread has.
    if (process && (process->state != 'Z' || process->threads > 1)) {
      processes.push_back(std::move(*process));
    }
  }
  return processes;
}

std::vector<pid_t> list_threads(pid_t pid) {
  std::vector<pid_t> threads;
  for (const auto& name : list_directory(format("/proc/{}/task", pid)).value_or({})) {
    if (const auto thread = parse_integer<pid_t>(name)) threads.push_back(*thread);
  }
  return threads;
}

KernelWait read_kernel_wait(pid_t thread) {
  constexpr std::size_t kMostFrames = 16;
  KernelWait wait{read_attribute(format("/proc/{}/wchan", thread)).value_or("")};
  if (wait.function == "0") wait.function.clear();
  const auto stack = read_attribute(format("/proc/{}/stack", thread)).value_or("");
  for (const auto line : split(stack, '\n')) {
    if (line.empty() || wait.stack.size() == kMostFrames) break;
    wait.stack.emplace_back(line.substr(line.find(' ') + 1));  // After "[<0>] ".
  }
  return wait;
}

}  // namespace stepmortem
