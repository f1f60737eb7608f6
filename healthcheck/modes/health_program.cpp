// One run as Slurm's HealthCheckProgram: it observes the node, runs the checks, and then acts.
#include <syslog.h>

#include <cerrno>
#include <csignal>

#include "common/base/child.h"
#include "common/base/console.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"
#include "common/events/spool.h"
#include "healthcheck/modes/check_run.h"
#include "healthcheck/modes/modes.h"
#include "healthcheck/modes/timetable.h"
#include "healthcheck/slurm/scontrol.h"
#include "healthcheck/state/gate_note.h"

namespace stepmortem {
namespace {

// Prepares to run a site's program. `key` is the setting that names it, for error messages.
ChildTask site_program(const Config& config, std::string_view key, const std::string& path,
                       Deadline deadline, const std::vector<std::string>& more_environment = {}) {
  auto environment = program_environment(config);
  environment.insert(environment.end(), more_environment.begin(), more_environment.end());
  return program_task(format("{}={}", key, path), deadline.remaining(), {path}, environment);
}

// Sends SIGKILL to the orphans that were already known at the uptime `found_by`, and returns how
// many it signalled. The start time is compared so that a process that reuses the pid is spared.
std::size_t kill_orphans(const std::vector<Orphan>& orphans, Duration found_by) {
  std::size_t killed = 0;
  for (const auto& orphan : orphans) {
    if (!orphan.found_at || *orphan.found_at > found_by) continue;
    const auto process = read_process_status(orphan.pid);
    if (!process || static_cast<std::int64_t>(process->start_ticks) != orphan.start_ticks) continue;
    if (orphan.pid > 1 && kill(orphan.pid, SIGKILL) == 0) ++killed;
  }
  return killed;
}

class HealthRun {
 public:
  HealthRun(const Config& config, Duration started)
      : config_(config),
        started_(started),
        cluster_(config, by(kActedBy)),
        check_run_(config, CheckRun::Purpose::kToAct) {}

  int run() {
    RunLog& log = check_run_.log();
    if (const auto ready = prepare_directories(config_); !ready) log.record_failure(ready.error());
    std::optional<Child> chain;
    if (!config_.chain.empty())
      chain.emplace(site_program(config_, "Chain", config_.chain, by(kChainBy)));
    spread_subnet_queries();
    DrainInput drain_input = probe_until_due_or_clear();

    // The chained program must end before we act. Otherwise it could drain the node between our
    // reading of the node's state and our update.
    const auto chained = chain ? chain->wait() : Result<void>();
    if (!chained) complain(chained.error().message);
    drain_input.chain_passed = static_cast<bool>(chained);

    check_run_.log_findings();
    for (const auto& finding : check_run_.result().findings) print(to_text(finding));
    act(drain_input);
    check_run_.finish(by(kFinishedBy));
    return log.has_failures() ? kExitCouldNotWork : 0;
  }

 private:
  Deadline by(Duration from_start) const {
    return Deadline::after(started_ + from_start - uptime());
  }

  void spread_subnet_queries() {
    const auto& ports = check_run_.saved().ports;
    const auto is_infiniband = [](const auto& entry) {
      return entry.second.link_layer == kInfiniBand;
    };
    if (reads_live_devices(config_) && sends_datagrams(config_) && any_of(ports, is_infiniband)) {
      sleep_for(std::chrono::duration_cast<Duration>(kSubnetJitter * cluster_.random_share()));
    }
  }

  DrainInput probe() {
    check_run_.probe();
    SavedState& saved = check_run_.saved();
    DrainInput drain_input =
        to_drain_input(check_run_.result(), {config_, check_run_.seen(), saved});
    update_timers(drain_input.faults, drain_input.observed_at, config_, saved.drain.timers);
    return drain_input;
  }

  DrainInput probe_until_due_or_clear() {
    const SavedState& saved = check_run_.saved();
    for (;;) {
      DrainInput drain_input = probe();
      const auto again = next_probe_at(config_, drain_input, saved.drain, saved.history, started_);
      if (!again) return drain_input;
      sleep_for(std::max(*again - uptime(), Duration()));
    }
  }

  void act(const DrainInput& drain_input) {
    SavedState& saved = check_run_.saved();
    saved.scheduled_at = uptime();
    // The gate's note is removed only after its contents have been saved, because this run may be
    // killed at any time.
    if (adopt_gate_note(config_, saved.drain, saved.history) && check_run_.save_state())
      remove_gate_note(config_);
    const auto is_due = [&](const Fault& fault) {
      return due_at(fault, saved.drain.timers, config_) <= drain_input.observed_at;
    };
    if (any_of(drain_input.faults, is_due)) {
      // If this run is killed just after a drain, the next run must ask the controller about it.
      saved.drain.no_drain_until = {};
      check_run_.save_state();
    }
    const Outcome outcome =
        apply_policy(config_, drain_input, saved.drain, saved.history, cluster_);
    if (outcome.ended_by_person) check_run_.forget_flaps();
    const bool drained = outcome.action == Action::kDrain;
    const auto line = check_run_.log().record_outcome(
        outcome, drained ? running_jobs() : std::vector<std::string>(), saved);
    if (!line.empty()) print(printable(line) + '\n');
    if (config_.report_only) return;
    announce_withholding(outcome);
    kill_lasting_orphans();
  }

  std::vector<std::string> running_jobs() {
    // The plugin is optional, so Slurm is asked if the plugin has recorded no running job.
    std::set<std::string> jobs(check_run_.seen().steps.running_jobs.begin(),
                               check_run_.seen().steps.running_jobs.end());
    if (jobs.empty() && !config_.report_only) return cluster_.read_running_jobs().value_or({});
    return {jobs.begin(), jobs.end()};
  }

  void announce_withholding(const Outcome& outcome) {
    SavedState& saved = check_run_.saved();
    if (!saved.drain.withheld) saved.withholding_announced = false;
    if (!saved.drain.withheld || saved.withholding_announced || outcome.reason.empty()) return;
    const auto done =
        config_.on_withheld.empty()
            ? Result<void>()
            : Child(site_program(config_, "OnWithheld", config_.on_withheld, by(kActedBy),
                                 {"STEPMORTEM_REASON=" + outcome.reason}))
                  .wait();
    if (!done) check_run_.log().record_failure(done.error());
    saved.withholding_announced = static_cast<bool>(done);
  }

  // Orphans are killed only after DrainAfter, because tasks often end soon after their slurmstepd.
  void kill_lasting_orphans() {
    const Observation& seen = check_run_.seen();
    if (!config_.kill_orphans || !seen.orphans) return;
    const auto killed = kill_orphans(*seen.orphans, seen.at - config_.drain_after);
    const auto text = format("sent SIGKILL to {} (KillOrphans=yes)", count_of(killed, "orphan"));
    if (killed > 0) check_run_.log().record_action(LOG_NOTICE, "kill_orphans", text);
  }

  const Config& config_;
  const Duration started_;
  ScontrolCluster cluster_;
  CheckRun check_run_;
};

}  // namespace

int run_as_health_program(const Config& config) {
  const Duration started = uptime();
  const auto lock = take_run_lock(config, Deadline::after(kLockBy));
  if (!lock) complain(lock.error().message);
  // A node that can write nothing must still be checked.
  if (!lock && lock.error().code == EWOULDBLOCK) return 0;
  return HealthRun(config, started).run();
}

}  // namespace stepmortem
