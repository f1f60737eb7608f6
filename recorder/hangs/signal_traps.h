// A trap is a perf event on one thread. It has the kernel copy the thread's stack in the moment
// that SIGTERM or SIGKILL reaches it. So the stacks at a time limit or a cancel need no warning,
// and nothing waits for us. Each trap has a ring of its own, since all of a node's threads die at
// once.
#pragma once

#include "recorder/loop/helpers.h"
#include "recorder/perf/perf_events.h"

namespace stepmortem {

class SignalTraps {
 public:
  explicit SignalTraps(Helpers& helpers);

  struct Thread {
    pid_t pid, tid;
  };
  // Returns how many more threads may get a trap. A process's first thread does not count.
  std::size_t room_for_further_threads() const;
  // Returns the threads of a process that lack a trap and may have one, and takes them off `room`.
  // It takes no longer for a process of a thousand threads.
  std::vector<pid_t> choose_threads(pid_t pid, const std::set<pid_t>& threads,
                                    std::size_t& room) const;
  // Sets traps for the first of these, in a child. Call it again for the rest.
  void set(const std::vector<Thread>& threads, const Tracepoints& tracepoints);

  // Empties the process's traps, and returns by thread the samples that are recent enough to be of
  // its end.
  std::map<pid_t, SignalSample> take(pid_t pid, const Tracepoints& tracepoints);
  // One process's traps, by thread. A ring is empty while it is being set, or if it could not be.
  using Traps = std::map<pid_t, std::optional<PerfRing>>;
  static std::map<pid_t, SignalSample> take(Traps& traps, const Tracepoints& tracepoints);
  // The traps stay set, and wake fd(), for as long as the caller keeps them.
  Traps hand_over(pid_t pid);
  // Frees the traps of threads that ended by themselves.
  void keep_only(pid_t pid, const std::set<pid_t>& threads);
  // Takes the traps off these threads of the process, and lets its others have one again.
  void remove_from_busy_threads(pid_t pid, const std::set<long>& threads);
  void forget(pid_t pid);

  // It is readable when a trap has fired.
  int fd() const { return fired_.get(); }
  void clear_fd() const;

 private:
  bool was_tried(const Thread& thread) const;
  void install(const Thread& thread, UniqueFd event);

  Helpers& helpers_;
  UniqueFd fired_;
  std::map<pid_t, Traps> traps_;  // The key is the pid.
  bool is_setting_ = false;
};

}  // namespace stepmortem
