// The one way to run something that may hang or crash: in a forked process, under a time limit,
// that its parent can walk away from. The child may become another program.
#pragma once

#include <sys/types.h>

#include <functional>

#include "common/base/files.h"
#include "common/base/json.h"

namespace stepmortem {

struct ChildTask {
  std::string name;  // Messages use it, as in "the helper was killed by SIGSEGV".
  std::optional<Duration> time_limit;
  std::function<void(int output)> work;
  std::vector<int> descriptors;  // The child keeps these of the parent's.
  bool is_program = false;       // A program's output is quoted if it fails.
};

// Runs the program at the absolute path `argv[0]`, in a process group of its own and with only the
// given NAME=VALUE environment. The output is its standard output and error.
ChildTask program_task(std::string name, Duration time_limit, std::vector<std::string> argv,
                       std::vector<std::string> environment);

// The child shares none of the parent's close-on-exec descriptors and no standard stream, so a
// stuck one holds no lock or pipe of ours. Only a single-threaded program may use it.
class Child {
 public:
  // A failure to start is the child's outcome.
  explicit Child(const ChildTask& task);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills the child and its process group, if it leads one. Never waits long.
  ~Child() { abandon(); }

  pid_t pid() const { return pid_; }
  // Once the output has ended this is negative, which poll() ignores.
  int output_fd() const { return pipe_.get(); }
  // Takes what has arrived, without blocking. Returns false once the output has ended.
  bool read_output();
  std::string& output() { return output_; }

  // Returns the uptime at which the time limit ends.
  std::optional<Duration> deadline() const { return deadline_; }
  bool is_overdue() const { return deadline_ && uptime() >= *deadline_; }
  // Starts the time limit again, for a child that may take long as long as it makes progress.
  void renew_time_limit();

  // Returns nothing while the child runs. An overdue one is killed, and its error is ETIMEDOUT.
  std::optional<Result<void>> outcome();
  // Blocks until there is more output or an outcome.
  void wait_for_news();
  Result<void> wait();

 private:
  bool reap();
  void abandon();
  Error failure(const std::string& what, int code = 0) const;

  const std::string name_;
  const std::optional<Duration> time_limit_;
  const bool is_program_;
  std::optional<Duration> deadline_;
  pid_t pid_ = 0;
  std::optional<Result<void>> outcome_;
  UniqueFd pipe_;
  std::string output_;
  bool cut_ = false;
  Duration pause_{50};
};

// Collects abandoned children that have since died. A long-running program must call it.
void reap_abandoned_children();
// Returns whether this child was abandoned, and has not died yet.
bool is_stuck(pid_t child);

// Has the kernel kill the calling child just after its time limit. A change of user cancels the
// signal on the parent's death, but not this one.
void die_after_time_limit();
// Limits this process to 1 GiB more memory than it has now.
void limit_memory_growth();

// Makes an array for execve(), which points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

// A child's Result travels to its parent as one line.
template <typename T>
struct Answer {
  std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value;
  Error error{"the child gave no answer"};

  template <typename Key>
  void keys(Key& key) {
    key("value", value);
    key("error", error.message);
    key("errno", error.code);
  }
};

template <typename T>
std::string encode_answer(Result<T> result) {
  Answer<T> answer{{}, result ? Error() : result.error()};
  if constexpr (std::is_void_v<T>) {
    if (result) answer.value = true;
  } else if (result) {
    answer.value = std::move(*result);
  }
  return to_line(to_json(answer)) + '\n';
}

template <typename T>
Result<T> decode_answer(std::string_view line) {
  auto answer = read_json<Answer<T>>(parse_object(line));
  if (!answer.value) return answer.error;
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return std::move(*answer.value);
  }
}

// Runs `work` in a Child and returns what it returned.
template <typename T>
Result<T> run_in_child(const std::function<Result<T>()>& work, Deadline deadline) {
  Child child({"the child process", deadline.remaining(),
               [&](int output) { write_all(output, encode_answer(work())); }});
  const auto done = child.wait();
  return done ? decode_answer<T>(child.output()) : done.error();
}

}  // namespace stepmortem
