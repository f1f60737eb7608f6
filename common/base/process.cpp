#include "common/base/process.h"

#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <csignal>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {

std::optional<ProcessStatus> parse_process_status(std::string_view stat) {
  // A program picks its own name, which may contain brackets and blanks.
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

// A line looks like "7f2c0000-7f2c1000 r-xp 00000000 fe:00 1234    /usr/lib/libc.so.6".
MapsLine parse_maps_line(std::string_view line) {
  const auto take_number = [&](char separator, int base = 16) {
    return parse_integer<std::uint64_t>(take_field(line, separator), base).value_or(0);
  };
  MapsLine mapping{take_number('-'), take_number(' ')};
  mapping.permissions = take_field(line, ' ');
  mapping.file_offset = take_number(' ');
  const auto major = static_cast<unsigned>(take_number(':'));
  mapping.device = makedev(major, static_cast<unsigned>(take_number(' ')));
  mapping.inode = take_number(' ', 10);
  mapping.path = trim(line);
  return mapping;
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.substr(0, path.size() - (ends_with(path, kMark) ? kMark.size() : 0));
}

std::string boot_id() {
  return read_attribute("/proc/sys/kernel/random/boot_id").value_or("");
}

std::vector<ProcessStatus> list_processes() {
  std::vector<ProcessStatus> processes;
  for (const auto& name : list_directory("/proc").value_or({})) {
    const auto pid = parse_integer<pid_t>(name);
    auto process = pid ? read_process_status(*pid) : std::nullopt;
    // A zombie with several threads is still running, since only its first thread has exited.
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

WaitingProcess read_kernel_wait(const ProcessStatus& thread) {
  constexpr std::size_t kMostFrames = 16;
  WaitingProcess wait{thread.pid, thread.name, std::string(1, thread.state),
                      read_attribute(format("/proc/{}/wchan", thread.pid)).value_or("")};
  if (wait.waits_in == "0") wait.waits_in.clear();
  const auto stack = read_attribute(format("/proc/{}/stack", thread.pid)).value_or("");
  for (const auto line : split(stack, '\n')) {
    if (line.empty() || wait.kernel_stack.size() == kMostFrames) break;
    // Each line starts with "[<0>] ".
    wait.kernel_stack.emplace_back(line.substr(line.find(' ') + 1));
  }
  return wait;
}

int arm_kill_timer(Duration span) {
  // These are raw system calls, because timer_create allocates before glibc 2.34.
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  int timer = -1;
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) return -1;
  const itimerspec when{{}, {span.count() / 1000000, span.count() % 1000000 * 1000}};
  return syscall(SYS_timer_settime, timer, 0, &when, nullptr) == 0 ? timer : -1;
}

void cancel_kill_timer(int timer) {
  if (timer >= 0) syscall(SYS_timer_delete, timer);
}

}  // namespace stepmortem
