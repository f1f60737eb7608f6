// Asks the kernel which queue pairs are in error, as `rdma resource show qp` does.
#pragma once

#include "recorder/step/watched_step.h"

namespace stepmortem {

// At a step's first failure, records the queue pairs in error of its `processes` and of the
// kernel. Those of a process that has exited are gone with it.
void record_queue_pairs_once(const StepPointer& step, const std::set<pid_t>& processes);

}  // namespace stepmortem
