// One run as Slurm's HealthCheckProgram: observe, judge, then act.
#include <syslog.h>

#include <cerrno>

#include "common/base/child.h"
#include "common/base/console.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"
#include "common/events/spool.h"
#include "healthcheck/drain/scontrol.h"
#include "healthcheck/examination.h"
#include "healthcheck/gate/gate_note.h"
#include "healthcheck/kill_orphans.h"
#include "healthcheck/modes.h"
#include "healthcheck/timetable.h"

namespace stepmortem {
namespace {

// One that the configuration's `key` names.
ChildTask site_program(const Config& config, std::string_view key, const std::string& path,
                       Deadline deadline, const std::vector<std::string>& more_environment = {}) {
  auto environment = program_environment(config);
  environment.insert(environment.end(), more_environment.begin(), more_environment.end());
  return program_task(format("{}={}", key, path), deadline.remaining(), {path}, environment);
}

class HealthRun {
 public:
  HealthRun(const Config& config, Duration started)
      : config_(config),
        started_(started),
        cluster_(config, by(kActedBy)),
        examination_(config, Examination::Purpose::kToAct) {}

  int run() {
    Journal& journal = examination_.journal();
    if (const auto ready = prepare_directories(config_); !ready)
      journal.record_failure(ready.error());
    std::optional<Child> chain;
    if (!config_.chain.empty())
      chain.emplace(site_program(config_, "Chain", config_.chain, by(kChainBy)));
    spread_subnet_queries();
    Assessment assessment = look_until_settled();

    // It ends before we act, or its drain could fall between our reading and our writing.
    const auto chained = chain ? chain->wait() : Result<void>();
    if (!chained) complain(chained.error().message);
    assessment.chain_passed = static_cast<bool>(chained);

    examination_.log_findings();
    for (const auto& finding : examination_.judgement().findings) print(to_text(finding));
    act(assessment);
    examination_.conclude(by(kFinishedBy));
    return journal.has_failures() ? kExitCouldNotWork : 0;
  }

 private:
  Deadline by(Duration from_start) const {
    return Deadline::after(started_ + from_start - uptime());
  }

  void spread_subnet_queries() {
    const auto& ports = examination_.memory().ports;
    const auto is_infiniband = [](const auto& entry) {
      return entry.second.link_layer == kInfiniBand;
    };
    if (reads_live_devices(config_) && sends_datagrams(config_) && any_of(ports, is_infiniband)) {
      sleep_for(std::chrono::duration_cast<Duration>(kSubnetJitter * cluster_.random_share()));
    }
  }

  Assessment look() {
    examination_.look();
    Memory& memory = examination_.memory();
    Assessment assessment =
        assess(examination_.judgement(), {config_, examination_.seen(), memory});
    update_timers(assessment.faults, assessment.observed_at, config_, memory.drain.timers);
    return assessment;
  }

  Assessment look_until_settled() {
    const Memory& memory = examination_.memory();
    for (;;) {
      Assessment assessment = look();
      const auto again = next_look(config_, assessment, memory.drain, memory.history, started_);
      if (!again) return assessment;
      sleep_for(std::max(*again - uptime(), Duration()));
    }
  }

  void act(const Assessment& assessment) {
    Memory& memory = examination_.memory();
    memory.scheduled_at = uptime();
    // The note goes only once we have stored what it says, as this run may be killed at any time.
    if (adopt_gate_note(config_, memory.drain, memory.history) && examination_.save_memory())
      remove_gate_note(config_);
    const auto is_due = [&](const Fault& fault) {
      return due_at(fault, memory.drain.timers, config_) <= assessment.observed_at;
    };
    if (any_of(assessment.faults, is_due)) {
      // Should this run be killed just after a drain, the next must ask the controller.
      memory.drain.no_drain_until = {};
      examination_.save_memory();
    }
    const Outcome outcome =
        apply_policy(config_, assessment, memory.drain, memory.history, cluster_);
    if (outcome.ended_by_person) examination_.forgive_flaps();
    const bool drained = outcome.action == Action::kDrain;
    const auto line = examination_.journal().record_outcome(
        outcome, drained ? running_jobs() : std::vector<std::string>(), memory);
    if (!line.empty()) print(printable(line) + '\n');
    if (config_.report_only) return;
    announce_withholding(outcome);
    end_orphans();
  }

  std::vector<std::string> running_jobs() {
    // The plugin is optional.
    std::set<std::string> jobs(examination_.seen().steps.running_jobs.begin(),
                               examination_.seen().steps.running_jobs.end());
    if (jobs.empty() && !config_.report_only) return cluster_.read_running_jobs().value_or({});
    return {jobs.begin(), jobs.end()};
  }

  void announce_withholding(const Outcome& outcome) {
    Memory& memory = examination_.memory();
    if (!memory.drain.withheld) memory.withholding_announced = false;
    if (!memory.drain.withheld || memory.withholding_announced || outcome.reason.empty()) return;
    const auto done =
        config_.on_withheld.empty()
            ? Result<void>()
            : Child(site_program(config_, "OnWithheld", config_.on_withheld, by(kActedBy),
                                 {"STEPMORTEM_REASON=" + outcome.reason}))
                  .wait();
    if (!done) examination_.journal().record_failure(done.error());
    memory.withholding_announced = static_cast<bool>(done);
  }

  // Like a drain, only once they have lasted: tasks often end soon after their slurmstepd.
  void end_orphans() {
    const Observation& seen = examination_.seen();
    if (!config_.kill_orphans || !seen.orphans) return;
    const auto killed = kill_orphans(*seen.orphans, seen.at - config_.drain_after);
    const auto text = format("sent SIGKILL to {} (KillOrphans=yes)", count_of(killed, "orphan"));
    if (killed > 0) examination_.journal().record_action(LOG_NOTICE, "kill_orphans", text);
  }

  const Config& config_;
  const Duration started_;
  ScontrolCluster cluster_;
  Examination examination_;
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
