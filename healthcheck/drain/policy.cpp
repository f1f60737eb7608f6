#include "healthcheck/drain/policy.h"

#include <cerrno>

#include "healthcheck/drain/budget.h"
#include "healthcheck/drain/node_state.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A drain this soon after our own undrain is a relapse.
constexpr Duration kRelapseWindow = 24h;
constexpr unsigned kMostWaitDoublings = 10;
// A run that could not save its state may have drained the node. So even a healthy node asks the
// controller again, after between once and twice this time.
constexpr Duration kTrustAnswerFor = 1h;
// After this time, every drain that raced with ours has reached the controller.
constexpr Duration kRaceWindow = 45s;

class Policy {
 public:
  Policy(const Config& config, const DrainInput& input, DrainState& state, DrainHistory& history,
         Cluster& cluster)
      : config_(config), input_(input), state_(state), history_(history), cluster_(cluster) {}

  Outcome run() {
    track_clean_time();
    find_due_faults();
    const bool must_ask = !due_.empty() || !history_.held_reason.empty();
    const Duration now = cluster_.now();
    if (!must_ask && now < state_.no_drain_until && now >= state_.unsure_until) return {};
    if (!due_.empty() && history_.held_reason.empty() && state_.runs_to_skip > 0) {
      --state_.runs_to_skip;
      return {state_.withheld ? Action::kWithhold : Action::kWait, sign_reason(new_reason()),
              "backing off from the controller"};
    }

    const auto node = cluster_.read_this_node();
    if (!node) return must_ask ? failed(node.error()) : Outcome();
    const bool ended_by_person = follow_drain(*node);
    if (ended_by_person) drop_past_events();
    Outcome outcome = decide(*node);
    outcome.ended_by_person = ended_by_person;
    return outcome;
  }

 private:
  static Outcome failed(const Error& error) { return {Action::kNone, "", "", error}; }

  void track_clean_time() {
    std::optional<Duration> last_event;
    bool clean = input_.complete;
    for (const auto& fault : input_.faults) {
      clean = clean && fault.last_event;
      last_event = std::max(last_event, fault.last_event);
    }
    if (const auto held = parse_our_reason(history_.held_reason)) {
      clean = clean && input_.is_healthy(*held) && input_.awaited_proof(*held).empty();
    }
    if (!clean) {
      state_.clean_since.reset();
      return;
    }
    const Duration since = state_.clean_since.value_or(input_.observed_at);
    state_.clean_since = std::max(since, last_event.value_or(Duration()));
    if (!input_.faults.empty()) return;
    state_.withheld = state_.given_back = false;
    if (history_.held_reason.empty()) state_.refusals = state_.runs_to_skip = 0;
  }

  void find_due_faults() {
    for (const auto& fault : input_.faults) {
      if (due_at(fault, state_.timers, config_) <= input_.observed_at) due_.push_back(&fault);
    }
    // The fault that will take longest to clear is the one to name.
    sort_by(due_, [&](auto* fault) { return std::pair(is_from_boot(*fault), fault->fabric_wide); });
  }

  bool is_from_boot(const Fault& fault) const {
    return fault.not_yet_up && state_.timers.at(fault.reason.object).within_boot_grace;
  }

  // Records whether we hold a drain. Returns true if somebody else has ended a drain that we held.
  bool follow_drain(const NodeRecord& node) {
    if (our_drain(node)) {
      state_.no_drain_until = {};
      history_.held_reason = node.reason;
      state_.withheld = false;
      return false;
    }
    state_.no_drain_until = cluster_.now() + std::chrono::duration_cast<Duration>(
                                                 kTrustAnswerFor * (1 + cluster_.random_share()));
    if (history_.held_reason.empty()) return false;
    if (history_.undrain_sent) {
      record_undrain();
      return false;
    }
    history_ = {};
    return true;
  }

  // Whoever resumed the node knew of its flaps, and has probably just replugged the cable.
  void drop_past_events() {
    erase_if(due_, [](const Fault* fault) { return fault->last_event.has_value(); });
  }

  void record_undrain() {
    if (history_.counts_as_relapse) {
      ++history_.returns;
      history_.last_return = cluster_.wall_clock();
    }
    history_.held_reason.clear();
    history_.counts_as_relapse = history_.undrain_sent = false;
  }

  Outcome decide(const NodeRecord& node) {
    const auto held = our_drain(node);
    if (!held && due_.empty()) return {};
    if (auto why = why_leave(node); !why.empty()) {
      state_.withheld = false;
      return {Action::kLeave, held ? node.reason : sign_reason(new_reason()), std::move(why)};
    }
    if (!held) return drain_within_budget();

    const bool healthy = input_.is_healthy(*held);
    if (!healthy || !input_.awaited_proof(*held).empty()) state_.clean_since.reset();
    const std::string obstacle = why_not_undrain(*held, healthy);
    if (obstacle.empty()) return undrain(Action::kUndrain, "it has stayed well");
    if (auto outcome = give_back_if_over_budget(node, *held)) return std::move(*outcome);
    if (healthy && !due_.empty() && held->note != DrainNote::kKeepsFailing &&
        !is_still_due(*held)) {
      return drain(Action::kNewReason);
    }
    return {Action::kWait, node.reason, obstacle};
  }

  std::string why_leave(const NodeRecord& node) const {
    // In maintenance an admin may pull cables, but a link that never came up is not their doing.
    const auto came_with_boot = [&](const Fault* fault) {
      return fault->not_yet_up || state_.timers.at(fault->reason.object).within_boot_grace;
    };
    const bool is_boot_fault = any_of(due_, came_with_boot);
    return !due_.empty() && may_drain_on_its_way_up(node, is_boot_fault)
               ? ""
               : reason_not_to_touch(node);
  }

  bool is_still_due(const Reason& held) const {
    return any_of(due_, [&](const Fault* fault) {
      return fault->reason.object == held.object && fault->reason.fault == held.fault;
    });
  }

  std::string why_not_undrain(const Reason& held, bool healthy) const {
    if (!input_.faults.empty()) return "a fault remains";
    if (!healthy) return format("{} has not been seen to work again", held.object);
    if (!config_.resume_after) return "ResumeAfter=never";
    if (held.note == DrainNote::kKeepsFailing)
      return "it keeps failing, so an admin must resume it";
    if (!input_.chain_passed) return "the chained program fails";
    if (auto proof = input_.awaited_proof(held); !proof.empty()) return proof;
    if (!state_.clean_since) return "not everything could be read";
    if (held.note == DrainNote::kSinceBoot) return "";
    const unsigned doublings =
        history_.counts_as_relapse ? std::min(history_.returns, kMostWaitDoublings) : 0;
    const Duration needed = *config_.resume_after * (1U << doublings);
    if (input_.observed_at - *state_.clean_since >= needed) return "";
    return format("it must stay healthy for {}", format_duration(needed));
  }

  unsigned recent_returns() const {
    return cluster_.wall_clock() - history_.last_return < kRelapseWindow ? history_.returns : 0;
  }

  bool is_own_fault() const {
    const Fault& fault = *due_.front();
    return !fault.fabric_wide && fault.reason.fault != FaultType::kNoUplink && !is_from_boot(fault);
  }

  Reason new_reason() const {
    Reason reason = due_.front()->reason;
    if (due_.size() > 1) reason.detail += format("; and {} more", due_.size() - 1);
    if (state_.given_back) reason.note = DrainNote::kSecondTry;
    if (is_from_boot(*due_.front()) && !state_.given_back) reason.note = DrainNote::kSinceBoot;
    if (is_own_fault() && recent_returns() > config_.max_relapses)
      reason.note = DrainNote::kKeepsFailing;
    return reason;
  }

  Outcome drain_within_budget() {
    const auto can_bind = drain_limit_can_bind(config_, state_, cluster_);
    if (!can_bind) return failed(can_bind.error());
    if (!*can_bind) return drain(Action::kDrain);
    const auto table = read_table_with_jitter(state_, cluster_);
    if (!table) {
      if (is_large_cluster(state_)) back_off(state_, cluster_);
      if (table.error().code != EBUSY) return failed(table.error());
      return {state_.withheld ? Action::kWithhold : Action::kWait, sign_reason(new_reason()),
              table.error().message};
    }
    const std::size_t allowed = allowed_drains(config_.max_drain, table->node_count);
    if (count_our_drains(*table) < allowed) return drain(Action::kDrain);
    state_.withheld = true;
    back_off(state_, cluster_);
    return {Action::kWithhold, sign_reason(new_reason()),
            format("MaxDrain allows {} and that many are drained", allowed)};
  }

  // Slurm has no compare-and-set, so nodes that counted at the same moment may all have drained.
  std::optional<Outcome> give_back_if_over_budget(const NodeRecord& node, const Reason& held) {
    if (state_.within_budget || !may_be_given_back(held) || !config_.resume_after ||
        !input_.chain_passed) {
      return std::nullopt;
    }
    const auto can_bind = drain_limit_can_bind(config_, state_, cluster_);
    state_.within_budget = can_bind && !*can_bind;
    if (state_.within_budget) return std::nullopt;
    const auto table = can_bind ? read_table_with_jitter(state_, cluster_) : can_bind.error();
    if (!table) {
      ++state_.refusals;
      return std::nullopt;
    }
    const std::size_t allowed = allowed_drains(config_.max_drain, table->node_count);
    if (drains_ahead_of(node, *table) < allowed) {
      state_.within_budget = cluster_.now() - state_.drained_at >= kRaceWindow;
      return std::nullopt;
    }
    return undrain(Action::kGiveBack,
                   format("MaxDrain allows {} and more were drained at once", allowed));
  }

  // Reads the node once more just before an update, so that an admin's own change can slip in only
  // during one command. Returns an outcome if the update must not be sent.
  std::optional<Outcome> confirm(const std::string& reason, bool expect_ours) {
    const auto node = cluster_.read_this_node();
    if (!node) return failed(node.error());
    std::string why = why_leave(*node);
    if (why.empty() && our_drain(*node).has_value() != expect_ours)
      why = "its state has just changed";
    if (!why.empty()) return Outcome{Action::kLeave, reason, why};
    return expect_ours ? hand_over_if_hook_failed(*node) : std::nullopt;
  }

  // Slurm drops its own drain for a failed Prolog or Epilog on a node that we hold drained. So we
  // give the node Slurm's reason in place of ours, and the drain is then an admin's to end.
  std::optional<Outcome> hand_over_if_hook_failed(const NodeRecord& node) {
    const auto hook = cluster_.find_failed_hook(std::chrono::seconds(node.reason_time));
    if (!hook) return failed(hook.error());
    if (hook->empty()) return std::nullopt;
    const auto reason =
        format("{} error while stepmortem had the node drained; see slurmd's log", *hook);
    if (const auto done = cluster_.drain(reason); !done) return failed(done.error());
    history_ = {};
    return Outcome{Action::kNewReason, reason};
  }

  Outcome drain(Action action) {
    const std::string reason = sign_reason(new_reason());
    if (config_.report_only) return {action, reason};
    if (auto obstacle = confirm(reason, action == Action::kNewReason)) return std::move(*obstacle);
    history_.returns = recent_returns();
    history_.counts_as_relapse =
        is_own_fault() || (action == Action::kNewReason && history_.counts_as_relapse);
    history_.undrain_sent = false;
    state_.no_drain_until = {};
    if (action == Action::kDrain) {
      state_.drained_at = cluster_.now();
      state_.within_budget = false;
      state_.refusals = 0;
    }
    if (const auto done = cluster_.drain(reason); !done) {
      state_.unsure_until = cluster_.now() + kLateUpdateWindow;
      return failed(done.error());
    }
    history_.held_reason = reason;
    state_.withheld = false;
    return {action, reason};
  }

  Outcome undrain(Action action, const std::string& explanation) {
    Outcome outcome{action, history_.held_reason, explanation};
    if (config_.report_only) return outcome;
    if (auto obstacle = confirm(history_.held_reason, true)) return std::move(*obstacle);
    history_.undrain_sent = true;
    if (action == Action::kGiveBack) {
      history_.counts_as_relapse = false;
      state_.given_back = true;
      state_.withheld = !input_.faults.empty();
      back_off(state_, cluster_);
    }
    if (const auto done = cluster_.undrain(); !done) return failed(done.error());
    record_undrain();
    return outcome;
  }

  const Config& config_;
  const DrainInput& input_;
  DrainState& state_;
  DrainHistory& history_;
  Cluster& cluster_;
  std::vector<const Fault*> due_;
};

}  // namespace

Outcome apply_policy(const Config& config, const DrainInput& input, DrainState& state,
                     DrainHistory& history, Cluster& cluster) {
  return Policy(config, input, state, history, cluster).run();
}

}  // namespace stepmortem
