// Makes one node's answer of its threads: those that stand at one place are one group.
#pragma once

#include "recorder/hangs/stack_sample.h"
#include "recorder/hangs/threads.h"

namespace stepmortem {

struct PlacedThread {
  const SeenThread* seen = nullptr;
  std::string stack;  // Its id, or empty.
  std::string why_no_stack;
};

// `node` has the threads' stacks. It gets their groups, and keeps the stacks of those that fit.
void group_threads(const LookRequest& request, const std::vector<PlacedThread>& threads,
                   const Trails& trails, event::NodeStacks& node);

}  // namespace stepmortem
