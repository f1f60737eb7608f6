#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/result.h"

namespace stepmortem {

// Work that may hang or crash, done in a forked process that its parent can walk away from.
// The child shares none of the parent's close-on-exec descriptors and no standard stream, so a
// stuck one holds no lock or pipe of ours. For single-threaded programs only.
class Child {
 public:
  // `work` is given the descriptor on which to write its output. It also has those in `keep`.
  static Result<Child> start(const std::function<void(int)>& work,
                             const std::vector<int>& keep = {});

  Child(Child&& other) noexcept;
  Child& operator=(Child&& other) noexcept;
  // Kills the child and its process group, if it leads one. Never waits long.
  ~Child();

  pid_t pid() const { return pid_; }
  // Negative once the output has ended, which poll() ignores.
  int output_fd() const { return pipe_.get(); }
  // Takes what has arrived, without blocking. Returns false once the output has ended.
  bool read_output();
  std::string& output() { return output_; }
  bool output_was_cut() const { return cut_; }

  // Reads until the child exits. Returns its wait status, or nothing if the deadline came first.
  std::optional<int> wait(Deadline deadline);

 private:
  Child(pid_t pid, UniqueFd pipe) : pid_(pid), pipe_(std::move(pipe)) {}
  void abandon();

  pid_t pid_ = 0;  // Zero once reaped.
  int status_ = 0;
  UniqueFd pipe_;
  std::string output_;
  bool cut_ = false;
};

// Collects abandoned children that have since died. For long-running programs.
void reap_abandoned_children();
// Whether this child was abandoned, and has not died yet.
bool is_stuck(pid_t child);

// Has the kernel send SIGKILL to this process after `span`, even if it is stopped. Returns the
// timer's id, or -1. Async-signal-safe.
int arm_kill_timer(Duration span);
void cancel_kill_timer(int timer);

// Runs `work` in a Child and returns what it returned.
Result<std::string> run_in_child(const std::function<std::string()>& work, Deadline deadline);

// For exec. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

// Starts the program at the absolute path `argv[0]`, in a process group of its own and with only
// the given NAME=VALUE environment. The output is its standard output and error.
Result<Child> start_program(const std::vector<std::string>& argv,
                            const std::vector<std::string>& environment);

}  // namespace stepmortem
