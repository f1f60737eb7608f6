// Takes one stack sample: where a job's threads on this node stand, and whether they have moved.
#pragma once

#include "common/events/recorder_socket.h"
#include "recorder/hangs/roles.h"
#include "recorder/hangs/thread_history.h"
#include "recorder/loop/clocks.h"
#include "recorder/loop/helpers.h"
#include "recorder/perf/tracepoints.h"

namespace stepmortem {

enum class SampleKind {
  kRoutine,  // It only extends the threads' histories.
  kAsked,    // `stepmortem stacks` waits for it.
  kFinal,    // Slurm has signalled the step.
};

// What one sample of a step leaves for the next.
struct SampleHistory {
  std::vector<ThreadHistory> histories;
  // A reader that outlived SIGKILL, by pid and start time. No second one is sent after it.
  int stuck_pid = 0;
  std::uint64_t stuck_start_ticks = 0;

  template <typename Key>
  void keys(Key& key) {
    key("histories", histories);
    key.if_set("stuck_pid", stuck_pid);
    key.if_set("stuck_start", stuck_start_ticks);
  }
};

struct SampleRequest {
  SampleKind kind = SampleKind::kRoutine;
  Clocks clocks;  // These date the sample. Its time limits go by the real clock.
  Tracepoints tracepoints;
  JobUser user;
  Duration at{};  // The processes lived until about this wall time.
  std::vector<SampledProcess> processes;
  // Each step's SampleHistory, encoded. The recorder keeps them as text, which is small and which
  // its loop need not take apart.
  std::vector<std::string> encoded_histories;
  std::map<std::string, SharedFd> mount_namespaces;  // catch_mount_namespace() made these.
  bool by_launcher = false;                          // event::StepStacks explains this.
};

struct StackSample {
  SampleHistory saved;
  event::NodeStacks stacks;           // Empty after a routine sample.
  std::set<long> too_busy_for_traps;  // These threads wake too often.
};

// Call it in a child, as root. It reads only /proc, and leaves the job's memory and files to
// children of its own (user_stacks.h). So it returns within kStackSampleTimeout with what could be
// seen.
StackSample take_stack_sample(const SampleRequest& request);

// The recorder's descriptors that the child needs.
std::vector<int> descriptors_for_sample(const SampleRequest& request);

// A task for `work` that calls take_stack_sample(), with the time and the descriptors for that.
inline HelperTask sampling_task(std::string queue,
                                const std::shared_ptr<const SampleRequest>& request, AnyWork work,
                                HelperTask::Then then) {
  return {std::move(queue), kStackSampleTimeout + std::chrono::seconds(2), std::move(work),
          std::move(then), [request] { return descriptors_for_sample(*request); }};
}

}  // namespace stepmortem
