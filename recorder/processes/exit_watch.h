// Learns the wait status of each process that fails, from the kernel's process connector. Perf
// reports an exit without its status, and a tracepoint on a system call would slow every call.
#pragma once

#include <sys/types.h>

#include <vector>

#include "common/base/files.h"

namespace stepmortem {

class ExitWatch {
 public:
  struct Failure {
    pid_t pid;
    int wait_status;
  };

  ExitWatch() = default;
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() { stop(); }

  // If the kernel refuses, as it does in a container, no failure is ever reported.
  void start();
  void stop();
  // Returns the failures since the last call, without blocking. Nothing wakes the caller for them.
  std::vector<Failure> take_failures();

 private:
  UniqueFd socket_;
};

}  // namespace stepmortem
