// Tells a thread that is stuck from one that gets on, by comparing looks at it. The place alone
// cannot: a healthy solver is found in one MPI_Allreduce again and again.
#pragma once

#include "common/events/stack_events.h"

namespace stepmortem {

// One look at a thread, as checksums.
struct Mark {
  std::uint32_t place = 0;          // Zero if the look tells nothing.
  std::vector<std::uint32_t> data;  // Its variables and its I/O so far. Zero where not known.
  bool sleeps = false;              // For a time that it chose, so it may as well be polling.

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

// What is remembered of a thread between looks. Times are uptimes.
struct Trail {
  // A second mark in one look can show that the thread moves, and no more.
  void extend(Mark next, Duration now, bool is_same_look = false);
  // `age` is that of the thread's step.
  event::Motion motion(Duration age) const;
  // As in StackGroup.
  Duration span() const { return looked_at - (equal_looks > 1 ? equal_since : looked_before); }

  int pid = 0, tid = 0;
  Mark mark;
  Duration looked_at{}, looked_before{}, equal_since{};
  unsigned equal_looks = 0;  // In a row, up to the latest.
  // A bit for each comparison, the latest lowest: whether anything changed, and whether the place.
  std::uint8_t changes = 0, moves = 0;
  std::uint64_t wake_ups = 0;  // By `counted_at`, whatever it was doing.
  Duration counted_at{};
  bool is_restless = false;  // It woke between the last two looks that could tell.
  std::vector<std::uint32_t> earlier_marks;
  bool has_come_back = false;  // To an earlier mark, so equal marks prove less.
  // A dead thread cannot be asked for these.
  bool is_active = false;  // In state R or D.
  bool is_own = false;     // It runs the program's own code.
  std::optional<event::KernelWait> kernel;
  Stack python;

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("tid", tid);
    key("mark", mark);
    key("at", looked_at);
    key("before", looked_before);
    key("since", equal_since);
    key("equal", equal_looks);
    key.if_set("changes", changes);
    key.if_set("moves", moves);
    key.if_set("wake_ups", wake_ups);
    key.if_set("counted_at", counted_at);
    key.if_set("restless", is_restless);
    key.if_set("earlier", earlier_marks);
    key.if_set("back", has_come_back);
    key.if_set("active", is_active);
    key.if_set("own", is_own);
    key("kernel", kernel);
    key.if_set("python", python);
  }
};

using Trails = std::map<pid_t, Trail>;  // By thread.

}  // namespace stepmortem
