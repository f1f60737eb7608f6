// Reads what /proc says about processes.
#pragma once

#include <sys/mman.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"

namespace stepmortem {

// The fields of /proc/PID/stat. The pid and start time together identify a process within a boot.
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

// One line of /proc/PID/maps. Its views point into that line. The next three functions are
// async-signal-safe.
struct MapsLine {
  std::uint64_t start = 0, end = 0, file_offset = 0, inode = 0;
  dev_t device = 0;
  std::string_view permissions;
  std::string_view path;  // Empty for memory that has no name.
};
MapsLine parse_maps_line(std::string_view line);
// The kernel adds " (deleted)" to the path of a mapped file that has been removed.
std::string_view without_deleted_mark(std::string_view path);

// Makes a T in memory that this process shares with those it forks. Returns null if mmap fails.
template <typename T>
T* make_shared_with_children() {
  void* memory =
      mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : new (memory) T;
}

// Returns the kernel's id for this boot, or "" if /proc is not mounted.
std::string boot_id();

// Zombies are left out.
std::vector<ProcessStatus> list_processes();
std::vector<pid_t> list_threads(pid_t pid);

// A process that does not end, and where it sleeps in the kernel.
struct WaitingProcess {
  pid_t pid = 0;
  std::string name;
  std::string state;
  std::string waits_in;                   // The kernel function in which it sleeps.
  std::vector<std::string> kernel_stack;  // Only root can read this.

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("name", name);
    key("state", state);
    key("waits_in", waits_in);
    key("kernel_stack", kernel_stack);
  }
};
// This can block for as long as the thread does.
WaitingProcess read_kernel_wait(const ProcessStatus& thread);
inline std::string describe_wait(const WaitingProcess& process) {
  return process.waits_in.empty() ? "is in state " + process.state : "waits in " + process.waits_in;
}

// Has the kernel send SIGKILL to this process after `span`, even if it is stopped. Returns the
// timer's id, or -1. It is async-signal-safe.
int arm_kill_timer(Duration span);
void cancel_kill_timer(int timer);

}  // namespace stepmortem
