// One look at where a job's threads stand on this node.
#pragma once

#include "recorder/hangs/roles.h"
#include "recorder/hangs/thread_history.h"
#include "recorder/loop/helpers.h"
#include "recorder/loop/rights.h"
#include "recorder/perf/tracepoints.h"

namespace stepmortem {

enum class Occasion {
  kRoutine,  // Only to extend the trails.
  kAsked,    // By `stepmortem stacks`.
  kEnd,      // Slurm has signalled the step.
};

// What one look at a step leaves for the next.
struct LookMemory {
  std::vector<Trail> trails;
  // A reader that outlived SIGKILL, by pid and start time. No second one is sent after it.
  int stuck_pid = 0;
  std::uint64_t stuck_start_ticks = 0;

  template <typename Key>
  void keys(Key& key) {
    key("trails", trails);
    key.if_set("stuck_pid", stuck_pid);
    key.if_set("stuck_start", stuck_start_ticks);
  }
};

struct LookRequest {
  Occasion occasion = Occasion::kRoutine;
  Tracepoints tracepoints;
  StepsUser user;
  Duration at{};  // On the wall clock. The processes lived until about then.
  std::vector<LookedProcess> processes;
  // A LookMemory of each step, as a line. The recorder keeps them so, since text is small, and
  // parsing is work that its loop is spared.
  std::vector<std::string> memories;
  std::map<std::string, SharedFd> mount_namespaces;  // By name, from catch_mount_namespace.
  bool by_launcher = false;                          // As in StepStacks.
};

struct Look {
  LookMemory memory;
  event::NodeStacks stacks;           // Empty after a routine look.
  std::set<long> too_busy_for_traps;  // Threads.
};

// Call it in a child. It leaves the job's memory and files to children of its own, so it returns
// within kLookTimeout with what could be seen.
Look look_at_stacks(const LookRequest& request);

// Has a child look, and pass what it saw to `tell`.
Errand look_errand(std::string lane, const std::shared_ptr<const LookRequest>& request,
                   std::function<void(const Look&, int output)> tell, decltype(Errand::then) then);

// Those of the recorder's that the child needs.
std::vector<int> descriptors_for_look(const LookRequest& request);

}  // namespace stepmortem
