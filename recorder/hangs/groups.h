// Sums a node's threads up in groups. Threads that stand at one place form one group.
#pragma once

#include "recorder/hangs/stack_sample.h"
#include "recorder/hangs/threads.h"

namespace stepmortem {

struct PlacedThread {
  const SeenThread* seen = nullptr;
  std::string stack;  // The id of its stack, or empty.
  std::string why_no_stack;
};

// `node` has the threads' stacks. It gets their groups, and keeps the stacks of those that fit.
void group_threads(const SampleRequest& request, const std::vector<PlacedThread>& threads,
                   const ThreadHistories& histories, event::NodeStacks& node);

}  // namespace stepmortem
