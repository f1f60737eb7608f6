// Decides when a step's stacks are looked at: now and then while it runs, when an admin asks, and
// when Slurm ends it.
#pragma once

#include "recorder/hangs/final_samples.h"
#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class HangWatcher {
 public:
  HangWatcher(const Tracepoints& tracepoints, ProcessTable& table, Helpers& helpers)
      : tracepoints_(tracepoints),
        table_(table),
        helpers_(helpers),
        traps_(helpers),
        end_looks_(tracepoints, helpers) {}

  void follow(const StepPointer& step);
  // Call these three while the processes are still in the table.
  void forget(const WatchedStep& step);
  void take_exit(const JobProcess& process);
  void take_signal_from_slurmstepd(const JobProcess& target, int signal, Duration time);

  // Sends the stacks, or why there are none.
  void answer(const message::StacksWanted& wanted, UniqueFd client);

  // For each of the catcher's ticks, so that it costs no wake-up of its own.
  void tick();
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  // Slurm has signalled the step, and its processes get a moment to die.
  struct Ending {
    Duration signalled_at;  // On the wall clock.
    Duration look_at;
    bool by_launcher = false;
    std::map<std::string, SharedFd> mount_namespaces;
  };
  // Of the last two routine looks, each a LookMemory.
  struct Memories {
    std::string latest, earlier;
    Duration latest_at{};  // When that look ended, on the wall clock.
  };
  struct Followed {
    StepPointer step;
    Duration since{};
    Duration routine_look_at{};
    std::shared_ptr<Memories> memory = std::make_shared<Memories>();
    std::map<pid_t, Duration> first_seen;    // Of threads that have no trap yet.
    std::vector<LookedProcess> departed;     // Lately, or since the step was signalled.
    std::optional<Duration> rank_killed_at;  // The latest, on the wall clock.
    std::optional<Ending> ending;
    std::optional<Duration> last_end_look;
    unsigned end_looks = 0;
  };

  LookedProcess describe(const JobProcess& process, const Followed& followed);
  std::vector<LookedProcess> processes_of(const Followed& followed);
  LookRequest request_for(Occasion occasion, const Followed& followed) const;
  void set_traps();
  void look_as_routine(Followed& followed);
  void prepare_end_look(Followed& followed);

  const Tracepoints tracepoints_;
  ProcessTable& table_;
  Helpers& helpers_;
  SignalTraps traps_;
  std::map<const WatchedStep*, Followed> steps_;
  EndLooks end_looks_;
  std::optional<Duration> routine_rests_until_ = Duration();  // Empty during a routine look.
};

// The answer to StacksWanted where no look is made.
void refuse_stacks(const UniqueFd& client, std::string why);

}  // namespace stepmortem
