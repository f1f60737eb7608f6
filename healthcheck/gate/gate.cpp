// One run in Slurm's Prolog: turns the starting job away if this node is broken.
#include <syslog.h>

#include "common/base/console.h"
#include "healthcheck/drain/node_state.h"
#include "healthcheck/drain/scontrol.h"
#include "healthcheck/examination.h"
#include "healthcheck/gate/gate_note.h"
#include "healthcheck/gate/starting_job.h"
#include "healthcheck/modes.h"
#include "healthcheck/report/node_report.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestProbeAtGate = 3s;
// To count for MaxDrain is expensive on a large cluster, and a broken node may start many jobs.
constexpr Duration kLongestRest = 2min;
constexpr Duration kRestForEachNode = 250ms;

// These often pass by themselves, so the health check must have seen them for DrainAfter.
bool needs_time(FaultType fault) {
  return fault == FaultType::kHung || fault == FaultType::kOrphaned || fault == FaultType::kErrors;
}

// Only the subnet administrator can show that a lost membership is this node's own fault.
bool needs_administrator(const Judgement& judgement) {
  return any_of(judgement.findings, [](const Finding& one) {
    return one.kind == kind::kNotJoined && one.severity == Severity::kFail;
  });
}

class Gate {
 public:
  Gate(const Config& config, std::uint32_t job)
      : config_(config), job_(job), examination_(config_, Examination::Purpose::kToAct) {
    config_.probe_timeout = std::min(config.probe_timeout, kLongestProbeAtGate);
    // The node stays in service, so every job would pay for the count.
    if (config.report_only) config_.max_drain = {100, true};
  }

  void run() {
    const Assessment assessment = find_own_faults();
    if (assessment.faults.empty()) return;
    if (const auto drained = take_node_out(assessment)) {
      turn_job_away();
    } else {
      tell(LOG_WARNING, format("did not requeue job {}: {}", job_, drained.error().message));
    }
    have_report_archived(config_);
  }

 private:
  Assessment find_own_faults() {
    const bool may_ask = sends_datagrams(config_);
    config_.subnet_queries = false;
    examination_.look();
    config_.subnet_queries = may_ask;
    if (may_ask && needs_administrator(examination_.judgement())) examination_.look();

    Memory& memory = examination_.memory();
    Assessment found = assess(examination_.judgement(), {config_, examination_.seen(), memory});
    const FaultTimers known = memory.drain.timers;
    update_timers(found.faults, found.observed_at, config_, memory.drain.timers);
    erase_if(found.faults, [&](const Fault& fault) {
      const bool has_lasted = known.count(fault.reason.object) > 0 &&
                              due_at(fault, memory.drain.timers, config_) <= found.observed_at;
      // A node that was powered up for this job may still be training its link.
      const bool may_be_late =
          fault.not_yet_up && memory.drain.timers.at(fault.reason.object).within_boot_grace;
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

  // The error says why the node stays in service.
  Result<void> take_node_out(const Assessment& assessment) {
    const auto note = read_gate_note(config_);
    if (note && uptime() < note->withheld_until)
      return Error{"MaxDrain keeps this node in service"};
    const auto node = cluster_.read_this_node();
    if (!node) return node.error();
    if (our_drain(*node)) return {};
    // Were we killed just after the drain, this would still make the health check look for it.
    // Where nothing can be written, the health check cannot remember that it need not ask.
    static_cast<void>(write_gate_note(config_, {std::nullopt, uptime(), {}, true}));

    Memory& memory = examination_.memory();
    const Outcome outcome =
        apply_policy(config_, assessment, memory.drain, memory.history, cluster_);
    const bool has_drained = outcome.action == Action::kDrain && !config_.report_only;
    GateNote done{has_drained ? std::optional(memory.history) : std::nullopt,
                  uptime(),
                  {},
                  outcome.failure.has_value()};
    if (outcome.action == Action::kWithhold || outcome.action == Action::kWait)
      done.withheld_until =
          uptime() +
          std::min(kLongestRest, kRestForEachNode * static_cast<long>(memory.drain.cluster_size));
    static_cast<void>(write_gate_note(config_, done));
    if (outcome.failure) return *outcome.failure;
    const auto line = examination_.journal().record_outcome(outcome, {}, memory);
    if (!line.empty()) print(printable(line) + '\n');
    if (outcome.action == Action::kDrain || is_drained_by_us()) return {};
    return Error{"the node was not drained"};
  }

  void turn_job_away() {
    const auto job = ask_about_starting_job(config_, job_, deadline_);
    const auto why = job ? why_job_must_run(*job, config_.node, wall_time()) : job.error().message;
    if (!why.empty()) return tell(LOG_WARNING, format("did not requeue job {}: {}", job_, why));
    if (config_.report_only)
      return tell(LOG_NOTICE, format("would requeue job {} (Action=report)", job_));
    const auto done = requeue_job(config_, *job, deadline_);
    tell(LOG_NOTICE, done ? format("requeued job {} as it started", job_)
                          : format("could not requeue job {}: {}", job_, done.error().message));
  }

  void tell(int priority, const std::string& text) {
    examination_.journal().record_action(priority, "gate", text);
    print(printable(text) + '\n');
  }

  Config config_;
  const std::uint32_t job_;
  const Deadline deadline_ = Deadline::after(kGateTimeout - 2s);
  ScontrolCluster cluster_{config_, deadline_};
  Examination examination_;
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
