// Decides when a step's stacks are sampled. One sample cannot tell a hang from slow progress, so
// there are three kinds, and the first prepares for the other two:
//
// Routine  Taken while the step runs, after a third of its age, but 1 s to 2 min apart. It stores
//          no event, and only extends each thread's ThreadHistory. The node takes one at a time.
// Asked    Taken when `stepmortem stacks` asks. The answer goes to that command alone.
// Final    Taken when Slurm signals the step. The threads are dying by then, so their stacks come
//          from traps that were set beforehand (signal_traps.h). It goes into the step's record.
//
// For example, a job's ranks deadlock in MPI_Recv after 50 minutes, and its time limit is an hour.
// The routine samples at about 51, 53 and 55 minutes find the same place and variables, so the
// threads count as still from then on. At the limit, slurmstepd sends SIGTERM, the traps fire, and
// the tracker calls take_signal_from_slurmstepd(). 300 ms later a helper unwinds what the traps
// caught and compares it with the histories. The record then says that the ranks had been still in
// MPI_Recv for nine minutes.
#pragma once

#include "recorder/hangs/final_samples.h"
#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

class HangWatcher {
 public:
  HangWatcher(const Clocks& clocks, const Tracepoints& tracepoints, ProcessTable& table,
              Helpers& helpers)
      : clocks_(clocks),
        tracepoints_(tracepoints),
        table_(table),
        helpers_(helpers),
        traps_(helpers),
        final_samples_(clocks, tracepoints) {}

  void follow(const StepPointer& step);
  // Call these three while the processes are still in the table.
  void forget(const WatchedStep& step);
  void take_exit(const JobProcess& process);
  void take_signal_from_slurmstepd(const JobProcess& target, int signal, Duration time);

  // Answers `stepmortem stacks` with the stacks, or with why there are none.
  void answer(const message::StacksWanted& wanted, UniqueFd client);

  // Sets traps on new threads. The tracker calls it on its own timer, so it costs no wake-up.
  void tick();
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  // Slurm has signalled the step, and its processes get a moment to die.
  struct Ending {
    Duration signalled_at;  // This is a wall time.
    Duration sample_at;
    bool by_launcher = false;
    std::map<std::string, SharedFd> mount_namespaces;
  };
  // The last two routine samples each left an encoded SampleHistory.
  struct Histories {
    std::string latest, earlier;
    Duration latest_at{};  // When the latest ended, on the wall clock.
  };
  struct Followed {
    StepPointer step;
    Duration since{};
    Duration routine_sample_at{};
    std::shared_ptr<Histories> history = std::make_shared<Histories>();
    std::map<pid_t, Duration> first_seen;    // For each thread that has no trap yet.
    std::vector<SampledProcess> exited;      // These exited lately, or after Slurm's signal.
    std::optional<Duration> rank_killed_at;  // The latest kill has this wall time.
    std::optional<Ending> ending;
    std::optional<Duration> last_final_sample;
    unsigned final_samples = 0;
  };

  SampledProcess describe(const JobProcess& process, const Followed& followed);
  std::vector<SampledProcess> processes_of(const Followed& followed);
  std::shared_ptr<SampleRequest> request_for(SampleKind kind, Followed& followed) const;
  void set_traps();
  void take_routine_sample(Followed& followed);
  void prepare_final_sample(Followed& followed);

  const Clocks clocks_;
  const Tracepoints tracepoints_;
  ProcessTable& table_;
  Helpers& helpers_;
  SignalTraps traps_;
  std::map<const WatchedStep*, Followed> steps_;
  FinalSamples final_samples_;
  std::optional<Duration> routine_paused_until_ = Duration();  // Empty during a routine sample.
};

// Answers StacksWanted where no sample can be taken.
void refuse_stacks(const UniqueFd& client, std::string why);

}  // namespace stepmortem
