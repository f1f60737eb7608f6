// The gate is one run in Slurm's Prolog. If this node is broken, it drains the node and requeues
// the job that is starting. docs/gate.md lists the cases.
#include <syslog.h>

#include "common/base/console.h"
#include "healthcheck/drain/node_state.h"
#include "healthcheck/modes/check_run.h"
#include "healthcheck/modes/modes.h"
#include "healthcheck/report/node_report.h"
#include "healthcheck/slurm/scontrol.h"
#include "healthcheck/slurm/starting_job.h"
#include "healthcheck/state/gate_note.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestProbeAtGate = 3s;
// Counting the drains for MaxDrain is expensive on a large cluster, and a broken node may start
// many jobs. So after MaxDrain has refused a drain, the gate does not count again for a while.
constexpr Duration kLongestCountPause = 2min;
constexpr Duration kCountPausePerNode = 250ms;

// These faults often pass by themselves, so the gate acts on them only after the health check has
// seen them for DrainAfter.
bool needs_time(FaultType fault) {
  return fault == FaultType::kHung || fault == FaultType::kOrphaned || fault == FaultType::kErrors;
}

// Only the subnet administrator can show that a lost membership is this node's own fault.
bool needs_administrator(const CheckResult& result) {
  return any_of(result.findings, [](const Finding& one) {
    return one.kind == kind::kNotJoined && one.severity == Severity::kFail;
  });
}

class Gate {
 public:
  Gate(const Config& config, std::uint32_t job)
      : config_(config), job_(job), check_run_(config_, CheckRun::Purpose::kToAct) {
    config_.probe_timeout = std::min(config.probe_timeout, kLongestProbeAtGate);
    // With Action=report the node stays in service, so every job would pay for counting the drains.
    if (config.report_only) config_.max_drain = {100, true};
  }

  void run() {
    const DrainInput drain_input = find_own_faults();
    if (drain_input.faults.empty()) return;
    if (const auto drained = drain_node(drain_input)) {
      requeue_if_safe();
    } else {
      log_and_print(LOG_WARNING,
                    format("did not requeue job {}: {}", job_, drained.error().message));
    }
    have_report_archived(config_);
  }

 private:
  DrainInput find_own_faults() {
    // The first probe sends no datagram, so that a healthy node adds no load at a job's start.
    const bool may_ask = sends_datagrams(config_);
    config_.subnet_queries = false;
    check_run_.probe();
    config_.subnet_queries = may_ask;
    if (may_ask && needs_administrator(check_run_.result())) check_run_.probe();

    SavedState& saved = check_run_.saved();
    DrainInput found = to_drain_input(check_run_.result(), {config_, check_run_.seen(), saved});
    const FaultTimers known = saved.drain.timers;
    update_timers(found.faults, found.observed_at, config_, saved.drain.timers);
    erase_if(found.faults, [&](const Fault& fault) {
      const bool has_lasted = known.count(fault.reason.object) > 0 &&
                              due_at(fault, saved.drain.timers, config_) <= found.observed_at;
      // A node that was powered up for this job may still be training its link.
      const bool may_be_late =
          fault.not_yet_up && saved.drain.timers.at(fault.reason.object).within_boot_grace;
      return fault.fabric_wide || may_be_late || (needs_time(fault.reason.fault) && !has_lasted);
    });
    for (auto& fault : found.faults) fault.at_once = true;
    return found;
  }

  // The health check, or the gate of another job, may have come first.
  bool is_drained_by_us() {
    const auto node = cluster_.read_this_node();
    return node && our_drain(*node);
  }

  // Succeeds if the node now has a drain of ours, or would have with Action=report. The error says
  // why the node stays in service.
  Result<void> drain_node(const DrainInput& drain_input) {
    const auto note = read_gate_note(config_);
    if (note && uptime() < note->withheld_until)
      return Error{"MaxDrain keeps this node in service"};
    const auto node = cluster_.read_this_node();
    if (!node) return node.error();
    if (our_drain(*node)) return {};
    // The note is written first, so that the health check asks Slurm about the drain even if we are
    // killed just after sending it. A failed write is harmless: a health check that cannot save its
    // state asks Slurm in every run.
    static_cast<void>(write_gate_note(config_, {std::nullopt, uptime(), {}, true}));

    SavedState& saved = check_run_.saved();
    const Outcome outcome =
        apply_policy(config_, drain_input, saved.drain, saved.history, cluster_);
    const bool has_drained = outcome.action == Action::kDrain && !config_.report_only;
    GateNote done{has_drained ? std::optional(saved.history) : std::nullopt,
                  uptime(),
                  {},
                  outcome.failure.has_value()};
    if (outcome.action == Action::kWithhold || outcome.action == Action::kWait)
      done.withheld_until =
          uptime() + std::min(kLongestCountPause,
                              kCountPausePerNode * static_cast<long>(saved.drain.cluster_size));
    static_cast<void>(write_gate_note(config_, done));
    if (outcome.failure) return *outcome.failure;
    const auto line = check_run_.log().record_outcome(outcome, {}, saved);
    if (!line.empty()) print(printable(line) + '\n');
    if (outcome.action == Action::kDrain || is_drained_by_us()) return {};
    return Error{"the node was not drained"};
  }

  void requeue_if_safe() {
    const auto job = ask_about_starting_job(config_, job_, deadline_);
    const auto why = job ? why_job_must_run(*job, config_.node, wall_time()) : job.error().message;
    if (!why.empty())
      return log_and_print(LOG_WARNING, format("did not requeue job {}: {}", job_, why));
    if (config_.report_only)
      return log_and_print(LOG_NOTICE, format("would requeue job {} (Action=report)", job_));
    const auto done = requeue_job(config_, *job, deadline_);
    log_and_print(LOG_NOTICE,
                  done ? format("requeued job {} as it started", job_)
                       : format("could not requeue job {}: {}", job_, done.error().message));
  }

  void log_and_print(int priority, const std::string& text) {
    check_run_.log().record_action(priority, "gate", text);
    print(printable(text) + '\n');
  }

  Config config_;
  const std::uint32_t job_;
  const Deadline deadline_ = Deadline::after(kGateTimeout - 2s);
  ScontrolCluster cluster_{config_, deadline_};
  CheckRun check_run_;
};

}  // namespace

int run_gate(const Config& config) {
  const char* id = std::getenv("SLURM_JOB_ID");
  const auto job = parse_integer<std::uint32_t>(id ? id : "");
  if (!job) return give_up({"--prolog is for Slurm's Prolog, and SLURM_JOB_ID is not set"}, 0);
  if (*job < kFirstIdWithoutAllocation) Gate(config, *job).run();
  return 0;
}

}  // namespace stepmortem
