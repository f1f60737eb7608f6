// Merges the stacks of a job's living threads over its ranks and nodes.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"
#include "common/events/stack_events.h"

namespace stepmortem {

// This is a group of threads that are at the same place in the program. The frames are those of
// `pid` on `sample_node`.
struct JobStack {
  std::size_t with(event::Motion motion) const {
    return by_motion.at(static_cast<std::size_t>(motion));
  }
  // Returns kStill or kBusy if all the threads are so, kMoving if each is busy or moving, and
  // otherwise kUnknown.
  event::Motion motion() const;

  ThreadStack thread;
  std::string sample_node, process;
  int pid = 0;
  event::ThreadRole role = event::ThreadRole::kOther;
  std::size_t count = 0;
  std::string ranks;  // This is a list such as "0-4,6".
  std::set<std::string> nodes, steps;
  std::array<std::size_t, 4> by_motion{};
  Duration still_for = Duration::max(), moved_within{};
  bool sleeps = false, is_stopped = false;
  std::optional<event::KernelWait> kernel;
};

enum class JobProgress { kUnknown, kHung, kMoving };
constexpr auto names_of(JobProgress /*any*/) {
  return std::array{"unknown", "hung", "moving"};
}

// This is the moment at which the stacks were taken.
enum class Moment { kNow, kTimeLimit, kOtherEnd };

struct JobStacks {
  // These are the program's own stacks. Those that stand out come first.
  std::vector<JobStack> own;
  // These belong to launchers, shells, the ranks' children and libraries' threads.
  std::vector<JobStack> others;
  bool has_ranks = false;
  // So many ranks have no stack. In a job without ranks, it counts processes.
  std::size_t unseen = 0;
  JobProgress progress = JobProgress::kUnknown;
  int restart = 0;
  Duration time{};
};

// The merger takes one node at a time, and keeps one sample of each place.
class StackMerger {
 public:
  // `find_stack` returns null for an id whose stack is lost.
  void add(const std::string& node, const event::StepStacks& seen,
           const std::function<const ThreadStack*(const std::string& id)>& find_stack);
  // `lacks_nodes` says that the job also ran on nodes that were not added.
  JobStacks take(bool lacks_nodes);

 private:
  struct Growing {
    JobStack stack;
    std::vector<int> ranks;
  };
  std::map<std::string, Growing> by_place_;
  std::array<std::size_t, 2> unseen_{};  // Element 1 counts ranks, and element 0 other processes.
};

// Merges the stacks that the recorders took when Slurm last signalled the job's last run.
JobStacks merge_stacks_at_end(const std::vector<Step>& steps, bool was_ended_by_slurm,
                              bool has_silent_nodes);

// Returns a storage.hung finding for each group of threads that the job depends on, and that has
// long been waiting for a file server.
std::vector<JobFinding> judge_kernel_waits(const JobStacks& stacks);

// Returns a text such as "510 ranks", "rank 5 on cn07", "a thread of rank 5 on cn07" or "solver
// (pid 77) on cn07". At the start of a sentence our own words get a capital, but a program's name
// keeps its case.
std::string describe_threads(const JobStack& stack, bool starts_sentence = false);

}  // namespace stepmortem
