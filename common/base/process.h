#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepmortem {

// From /proc/PID/stat. The pid and start time together name one process within a boot.
struct ProcessStatus {
  pid_t pid = 0;
  std::string name;
  char state = '?';
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  int threads = 0;
  std::uint64_t start_ticks = 0;
};

std::optional<ProcessStatus> parse_process_status(std::string_view stat);
std::optional<ProcessStatus> read_process_status(pid_t pid);

// The kernel's id for this boot; empty if /proc is not mounted.
std::string boot_id();

// Without those that have exited.
std::vector<ProcessStatus> list_processes();
std::vector<pid_t> list_threads(pid_t pid);

// Where a thread sleeps in the kernel. Reading it can get stuck along with the thread.
struct KernelWait {
  std::string function;
  std::vector<std::string> stack;  // Only root is shown it.
};
KernelWait read_kernel_wait(pid_t thread);

}  // namespace stepmortem
