// Tells a thread that is stuck from one that makes progress, by comparing samples of it. The place
// alone cannot: a healthy solver is found in one MPI_Allreduce again and again.
#pragma once

#include "common/events/stack_events.h"

namespace stepmortem {

// One sample of a thread, as checksums.
struct Fingerprint {
  std::uint32_t place = 0;          // Zero if the sample tells nothing.
  std::vector<std::uint32_t> data;  // These cover variables and I/O, and are 0 if unknown.
  bool sleeps = false;              // It sleeps for a time that it chose, so it may be polling.

  // How often it had woken, if it waits in a call of its own. MPI wakes as it polls.
  std::uint64_t wake_ups = 0;

  template <typename Key>
  void keys(Key& key) {
    key("place", place);
    key("data", data);
    key.if_set("sleeps", sleeps);
    key.if_set("wake_ups", wake_ups);
  }
};

// What is remembered of a thread between samples. Times are uptimes.
struct ThreadHistory {
  // A second fingerprint in one sample can show that the thread moves, but not that it is still.
  void extend(Fingerprint next, Duration now, bool is_same_sample = false);
  // `age` is that of the thread's step.
  event::Motion motion(Duration age) const;
  // Returns for how long the thread has been still, or else within what time it has moved.
  Duration span() const { return sampled_at - (equal_samples > 1 ? equal_since : sampled_before); }

  int pid = 0, tid = 0;
  Fingerprint fingerprint;
  Duration sampled_at{}, sampled_before{}, equal_since{};
  unsigned equal_samples = 0;  // This many of the latest samples were equal.
  // A bit for each comparison, the latest lowest: whether anything changed, and whether the place.
  std::uint8_t changes = 0, moves = 0;
  std::uint64_t wake_ups = 0;  // This is the kernel's count at `counted_at`.
  Duration counted_at{};
  bool keeps_waking = false;  // It woke between the last two samples that could tell.
  std::vector<std::uint32_t> earlier_fingerprints;
  bool has_come_back = false;  // An earlier fingerprint recurred, so equal ones prove less.
  // These are kept for the final sample, since a dead thread no longer shows them.
  bool is_active = false;  // It is in state R or D.
  bool is_own = false;     // It runs the program's own code.
  std::optional<event::KernelWait> kernel;
  Stack python;

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("tid", tid);
    key("fingerprint", fingerprint);
    key("at", sampled_at);
    key("before", sampled_before);
    key("since", equal_since);
    key("equal", equal_samples);
    key.if_set("changes", changes);
    key.if_set("moves", moves);
    key.if_set("wake_ups", wake_ups);
    key.if_set("counted_at", counted_at);
    key.if_set("keeps_waking", keeps_waking);
    key.if_set("earlier", earlier_fingerprints);
    key.if_set("back", has_come_back);
    key.if_set("active", is_active);
    key.if_set("own", is_own);
    key("kernel", kernel);
    key.if_set("python", python);
  }
};

using ThreadHistories = std::map<pid_t, ThreadHistory>;  // The key is the thread's id.

}  // namespace stepmortem
