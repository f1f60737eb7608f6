// The stacks of a step's running threads. The recorder stores them when Slurm ends a step, and
// sends them to `stepmortem stacks`.
#pragma once

#include "common/events/recorder_events.h"

namespace stepmortem::event {

// What several samples of a thread show.
enum class Motion {
  kUnknown,
  kStill,  // It stays at one place, with the same variables.
  kBusy,   // It stays at one place, but its variables change.
  kMoving,
};
constexpr auto names_of(Motion /*any*/) {
  return std::array{"unknown", "still", "busy", "moving"};
}

enum class ThreadRole {
  kMain,   // The first thread of a rank, or of a process where there are no ranks.
  kOwn,    // Another thread that runs the program's own code, or that waits in state D.
  kOther,  // A thread of a library, a launcher, a shell or a rank's child.
};
constexpr auto names_of(ThreadRole /*any*/) {
  return std::array{"main", "thread", "other"};
}

// Where a thread waits in the kernel, if it is in state D or waits for a file server.
struct KernelWait {
  std::string function;
  std::vector<std::string> stack;
  std::string file_system;  // "NFS", "Lustre", "GPFS", or empty.

  template <typename Key>
  void keys(Key& key) {
    key("waits_in", function);
    key.if_set("stack", stack);
    key.if_set("file_system", file_system);
  }
};

// Threads of one step on one node that are at the same place.
struct StackGroup {
  std::string stack;  // The id of the first thread's TaskStack.
  std::string step, process;
  int pid = 0, tid = 0;
  ThreadRole role = ThreadRole::kOther;
  std::size_t count = 0;
  std::set<int> ranks;
  Motion motion = Motion::kUnknown;
  Duration span{};      // They have been still for at least this long, or have moved within it.
  bool sleeps = false;  // They are in a call such as sleep(), which will return by itself.
  bool is_stopped = false;
  std::optional<KernelWait> kernel;

  template <typename Key>
  void keys(Key& key) {
    key("stack", stack);
    key("step", step);
    key("process", process);
    key("pid", pid);
    key("tid", tid);
    key("role", role);
    key("count", count);
    key.if_set("ranks", ranks);
    key("motion", motion);
    key.if_set("span_us", span);
    key.if_set("sleeps", sleeps);
    key.if_set("stopped", is_stopped);
    key("kernel", kernel);
  }
};

// The frames are in separate TaskStack events, because those are equal on most nodes.
struct StepStacks {
  static constexpr std::string_view kType = "step.stacks";
  std::vector<StackGroup> groups;
  std::size_t unseen = 0;  // The number of ranks or processes that are in no group.
  std::optional<Duration> at;
  bool by_launcher = false;  // mpirun or torchrun killed the ranks, and not Slurm.

  template <typename Key>
  void keys(Key& key) {
    key("groups", groups);
    key.if_set("unseen", unseen);
    key("at_us", at);
    key.if_set("by_launcher", by_launcher);
  }
};

// One node's answer to `stepmortem stacks`.
struct NodeStacks {
  StepStacks seen;
  std::vector<TaskStack> stacks;
  std::set<std::string> notes;

  template <typename Key>
  void keys(Key& key) {
    seen.keys(key);
    key("stacks", stacks);
    key.if_set("notes", notes);
  }
};

}  // namespace stepmortem::event
