#include "cli/verdict/rules.h"

#include "cli/verdict/blame.h"
#include "cli/verdict/completed.h"
#include "common/findings/causal_rank.h"

namespace stepmortem {
namespace {

// A rule returns nothing if it does not fit, and the next rule of its table is then tried.
using Ruling = std::optional<Decision>;

template <typename Input>
struct VerdictRule {
  std::string_view name;  // It is public, in JSON and in docs/verdicts.md.
  Ruling (*decide)(const Input&);
};

bool is_tied(const Explanation& why, Tie at_least) {
  return why.cause && why.cause->tie >= at_least;
}

// The rules for a job that lost a node.

Ruling slurm_lost_a_node(const NodeLost& lost) {
  Decision decision = blame_finding(lost.lost_node);
  if (lost.effect) decision.consequences.push_back(lost.effect);
  decision.is_final = !decision.is_from_output && !decision.nodes.empty();
  return decision;
}

constexpr VerdictRule<NodeLost> kIfSlurmLostANode[] = {{"slurm-lost-a-node", slurm_lost_a_node}};

// The rules for a job in which nothing failed.

Ruling nodes_saw_no_trouble(const Quiet& quiet) {
  if (!quiet.job.steps.empty()) return std::nullopt;
  return blame_nobody(Lead::kNodesClean, quiet);
}

Ruling running_with_fault(const Quiet& quiet) {
  const auto is_over = [](const JobFinding* fault) { return fault->over_at.has_value(); };
  if (!is_tied(quiet.why, Tie::kUsed) || all_of(quiet.why.cause->evidence, is_over))
    return std::nullopt;
  Decision decision = blame_cause(*quiet.why.cause, nullptr, quiet.why.symptoms);
  decision.remark = Remark::kMayHang;
  return decision;
}

Ruling job_is_running(const Quiet& quiet) {
  if (quiet.state != StepState::kRunning) return std::nullopt;
  return blame_nobody(Lead::kRunning, quiet);
}

Ruling job_succeeded(const Quiet& quiet) {
  if (quiet.state != StepState::kCompleted) return std::nullopt;
  const bool ran_once = quiet.run.restart == quiet.job.steps.front().restart;
  return blame_nobody(ran_once ? Lead::kCompleted : Lead::kLastRunCompleted, quiet);
}

Ruling record_not_whole(const Quiet& /*quiet*/) {
  return Decision{Blame::kUnknown, Lead::kRecordNotWhole};
}

constexpr VerdictRule<Quiet> kIfNothingFailed[] = {
    {"nodes-saw-no-trouble", nodes_saw_no_trouble},
    {"running-with-fault", running_with_fault},
    {"job-running", job_is_running},
    {"completed-after-fault", completed_after_fault},
    {"completed-after-failure", completed_after_failure},
    {"completed-after-error", completed_after_error},
    {"script-did-not-wait", script_did_not_wait},
    {"job-succeeded", job_succeeded},
    {"record-not-whole", record_not_whole},
};

// The rules for a job that was ended from outside.

// A job that hangs on a dead link ends by a cancel or its time limit.
Ruling hung_on_fault(const Ended& ended) {
  const auto has_lasted = [](const JobFinding* fault) {
    // A failed read or write returns, and leaves nothing waiting.
    const Scope scope = fault->meaning().scope;
    return scope == Scope::kStorage || scope == Scope::kDimm ? fault->facts.is_ongoing
                                                             : !fault->over_at;
  };
  const Explanation& why = ended.why;
  if (!is_tied(why, Tie::kOlderButComplainedOf) || !any_of(why.cause->evidence, has_lasted))
    return std::nullopt;
  return with_stacks(blame_cause(*why.cause, &ended.end, why.symptoms), ended, ended.end);
}

// Slurm kills a step that it could not launch everywhere, and one whose rank calls MPI_Abort. A
// failed Prolog ends the whole job.
Ruling killed_after_error(const Ended& ended) {
  const JobFinding* error = ended.why.error;
  if (!error) return std::nullopt;
  const bool was_killed = ended.end.kind == kind::kTaskKilled;
  const bool is_own_kill =
      was_killed && (ended.end.blame != Blame::kNone || ended.output.has_launcher);
  const bool is_launch = error->kind == kind::kLaunchFailed &&
                         ended.run.state != SlurmState::kTimeout &&
                         (was_killed || error->blame == Blame::kNode);
  return is_own_kill || is_launch ? Ruling(blame_error(ended, ended.end)) : std::nullopt;
}

Ruling hung_on_peer_or_route(const Ended& ended) {
  const auto& cause = ended.why.unreachable_node;
  if (!cause) return std::nullopt;
  return with_stacks(blame_cause(*cause, &ended.end, ended.why.symptoms), ended, ended.end);
}

// Ranks wait for ever for one that has raised an exception. But a program may as well have logged
// it and gone on, so it is only quoted. mpirun often crashes on its way out, which says nothing.
Ruling ended_from_outside(const Ended& ended) {
  const JobFinding* error = ended.why.error;
  const bool may_have_waited =
      ended.run.state == SlurmState::kTimeout || ended.run.state == SlurmState::kCancelled;
  const bool came_before = may_have_waited && error && !error->follows_cancel;
  return with_quote(with_stacks(blame_finding(ended.end), ended, ended.end),
                    QuoteAs::kOutputBeforeEnd, came_before ? error : nullptr);
}

constexpr VerdictRule<Ended> kIfSlurmEndedIt[] = {
    {"hung-on-fault", hung_on_fault},
    {"killed-after-error", killed_after_error},
    {"hung-on-peer-or-route", hung_on_peer_or_route},
    {"ended-from-outside", ended_from_outside},
};

// The rules for a job one of whose processes failed.

// No fault outside a program leads to a hard crash, or to a mistake such as a KeyError.
bool is_programs_own_doing(const Failed& failed) {
  return is_hard_crash(failed.failure) || (failed.why.error && is_mistake(*failed.why.error));
}

// Only a fault of the same node can explain a reboot, or a lack of memory.
bool cause_is_on_failed_node(const Failed& failed) {
  return failed.why.cause && failed.why.cause->culprits.count(failed.failure.first_node) > 0;
}

Ruling node_rebooted(const Failed& failed) {
  if (failed.failure.kind != kind::kNodeRebooted) return std::nullopt;
  return cause_is_on_failed_node(failed) ? blame_cause(*failed.why.cause, &failed.failure, {})
                                         : blame_finding(failed.failure);
}

Ruling out_of_memory(const Failed& failed) {
  if (failed.failure.kind != kind::kOom) return std::nullopt;
  const bool node_had_none =
      cause_is_on_failed_node(failed) && failed.why.cause->finding->kind == kind::kOom;
  return node_had_none ? blame_cause(*failed.why.cause, &failed.failure, {})
                       : blame_finding(failed.failure);
}

Ruling slurmstepd_died(const Failed& failed) {
  if (!is_death_of_slurmstepd(failed.failure)) return std::nullopt;
  return blame_finding(failed.failure);
}

Ruling outside_cause(const Failed& failed) {
  const Explanation& why = failed.why;
  if (!is_tied(why, Tie::kOlderButComplainedOf)) return std::nullopt;
  // Bad memory or a dead GPU can make a program do anything. Any other fault explains a hard crash
  // only if the job complained of it, and no fault explains a mistake.
  const Scope scope = why.cause->finding->meaning().scope;
  const bool explains_a_crash =
      scope == Scope::kGpu || scope == Scope::kDimm || why.cause->tie != Tie::kUsed;
  if (is_hard_crash(failed.failure) ? !explains_a_crash : is_programs_own_doing(failed))
    return std::nullopt;
  // The ranks that are left run out of retries after one has died of an exception, too.
  if (why.cause->form == CauseForm::kLossyLink && why.error &&
      why.error->blame == Blame::kApplication && why.error->meaning().scope == Scope::kProcess) {
    return std::nullopt;
  }
  Decision decision = blame_cause(*why.cause, &failed.failure, why.symptoms);
  if (why.error) decision.consequences.insert(decision.consequences.begin(), why.error);
  return decision;
}

Ruling step_not_launched(const Failed& failed) {
  if (failed.failure.kind != kind::kLaunchFailed) return std::nullopt;
  const JobFinding* error = failed.why.error;
  Decision decision = blame_finding(failed.failure);
  if (!error || error->meaning().scope != Scope::kSlurm) return decision;
  if (decision.blame == Blame::kUnknown) decision.blame = error->blame;
  return with_quote(std::move(decision), QuoteAs::kOutput, error);
}

// All nodes run the same program. If only some cannot start it, they may lack a mount.
Ruling missing_on_some_nodes(const Failed& failed) {
  const JobFinding* error = failed.why.error;
  if (!error || error->kind != kind::kCannotStart || failed.failure.is_in_batch_step())
    return std::nullopt;
  std::set<std::string> nodes = failed.failure.nodes;
  for (const auto* other : failed.later) {
    if (other->kind == kind::kTaskFailed && other->steps == failed.failure.steps)
      nodes.insert(other->nodes.begin(), other->nodes.end());
  }
  const auto has_other_nodes = [&](const Step* step) {
    return failed.failure.steps.count(step->name) > 0 &&
           step->node_steps.front().start->node_count > static_cast<int>(nodes.size());
  };
  if (!any_of(failed.run.steps, has_other_nodes) || failed.output.has_launcher) return std::nullopt;
  Decision decision = blame_error(failed, failed.failure);
  decision.blame = Blame::kUnknown;
  decision.remark = Remark::kOtherNodesHadIt;
  decision.nodes.clear();
  return decision;
}

Ruling program_error(const Failed& failed) {
  return failed.why.error ? Ruling(blame_error(failed, failed.failure)) : std::nullopt;
}

Ruling output_names_fault(const Failed& failed) {
  const JobFinding* error = failed.why.error;
  if (!error || causal_rank_of(*error) >= CausalRank::kComplaint) return std::nullopt;
  return blame_error(failed, failed.failure);
}

Ruling first_failure(const Failed& failed) {
  if (failed.why.error) return blame_error(failed, failed.failure);
  const bool came_unannounced = is_hard_crash(failed.failure) && !failed.failure.was_sent_signal;
  return with_quote(blame_finding(failed.failure), QuoteAs::kLastError,
                    came_unannounced ? nullptr : failed.output.error_line);
}

Ruling crash_beside_old_fault(const Failed& failed) {
  if (!failed.why.cause || is_tied(failed.why, Tie::kUsed)) return std::nullopt;
  const bool has_crashed =
      failed.failure.kind == kind::kTaskCrashed && failed.why.cause->tie == Tie::kOlderThanJob;
  return has_crashed || is_programs_own_doing(failed) ? first_failure(failed) : std::nullopt;
}

Decision doubt_over(const OutsideCause& cause, const Stopped& stopped, const JobFinding& effect) {
  const bool was_used =
      cause.tie >= Tie::kUsed || (cause.tie == Tie::kUseUnknown && cause.finding->has_few_errors);
  const Remark doubt = was_used                                ? Remark::kFaultMayNotExplain
                       : cause.tie != Tie::kUseUnknown         ? Remark::kFaultMayBeOlder
                       : cause.finding->facts.is_hidden_by_mig ? Remark::kMigHidesGpu
                                                               : Remark::kFaultMayNotBeUsed;
  Decision decision = in_doubt(effect, doubt, cause.evidence);
  decision.cause = cause;
  return with_quote(std::move(decision), QuoteAs::kOutput, stopped.why.error);
}

constexpr std::string_view kFaultInDoubt = "fault-in-doubt";

Ruling fault_in_doubt(const Failed& failed) {
  const auto& cause = failed.why.cause;
  return cause ? Ruling(doubt_over(*cause, failed, failed.failure)) : std::nullopt;
}

Ruling peer_or_route(const Failed& failed) {
  const Explanation& why = failed.why;
  if (!why.unreachable_node || is_programs_own_doing(failed)) return std::nullopt;
  return with_quote(blame_cause(*why.unreachable_node, &failed.failure, why.symptoms),
                    QuoteAs::kOutput, why.error);
}

Ruling complaints_disagree(const Failed& failed) {
  const FindingList& symptoms = failed.why.symptoms;
  if (symptoms.empty() || is_programs_own_doing(failed)) return std::nullopt;
  Decision decision = in_doubt(failed.failure, Remark::kComplaintsDisagree, symptoms);
  decision.next_step_from = symptoms.front();
  return with_quote(std::move(decision), QuoteAs::kOutput, failed.why.error);
}

// Any of the errors in a shared output file may have been this job's, and its reason to fail.
Ruling output_is_shared(const Failed& failed) {
  if (failed.failure.blame != Blame::kApplication || is_hard_crash(failed.failure))
    return std::nullopt;
  for (const Step* step : failed.run.steps) {
    for (const auto& node_step : step->node_steps) {
      const auto* log =
          first_of(node_step.logs, [](auto& one) { return !one->kinds_left_out.empty(); });
      if (!log) continue;
      Decision decision = in_doubt(failed.failure, Remark::kOutputShared);
      decision.shared_output = &**log;
      return decision;
    }
  }
  return std::nullopt;
}

Ruling only_victims(const Failed& failed) {
  if (is_hard_crash(failed.failure) ||
      !only_victims_failed(failed.output, failed.failure, failed.later))
    return std::nullopt;
  Decision decision = blame_finding(*failed.output.victims.front());
  decision.lead = Lead::kError;
  decision.remark = Remark::kOnlyVictims;
  decision.consequences.push_back(&failed.failure);
  decision = with_quote(std::move(decision), QuoteAs::kJobsLastError, failed.output.error_line);
  return with_stacks(std::move(decision), failed, failed.failure);
}

// A line that no rule knows never blames the site. But if it tells of a server that does not
// answer, the exit status does not show that the job is at fault either.
Ruling out_of_reach(const Failed& failed) {
  const JobFinding* line = failed.output.error_line;
  if (!line || !line->facts.says_out_of_reach || is_hard_crash(failed.failure)) return std::nullopt;
  return with_quote(in_doubt(failed.failure, Remark::kOutOfReach), QuoteAs::kLastError, line);
}

Ruling ports_in_trouble(const Failed& failed) {
  const FindingList& ports = failed.why.troubled_ports;
  if (ports.empty() || failed.failure.blame != Blame::kApplication || is_programs_own_doing(failed))
    return std::nullopt;
  Decision decision = in_doubt(failed.failure, Remark::kPortsInTrouble, ports);
  decision.restated.push_back(ports.front());
  return with_quote(std::move(decision), QuoteAs::kLastError, failed.output.error_line);
}

Ruling node_silent(const Failed& failed) {
  if (failed.failure.kind != kind::kTaskFailed || failed.job.silent_nodes.empty())
    return std::nullopt;
  return with_quote(in_doubt(failed.failure, Remark::kNodesSilent), QuoteAs::kLastError,
                    failed.output.error_line);
}

// Where the plugin runs alone, the exit status is all that there ever is to go by. Where recorders
// run, a step that none watched has lost evidence.
Ruling node_unwatched(const Failed& failed) {
  const auto had_a_recorder = [](const Step& step) {
    return any_of(step.node_steps, [](auto& node_step) {
      return node_step.had_recorder || node_step.launch->expects_recorder;
    });
  };
  if (failed.failure.blame != Blame::kApplication || is_programs_own_doing(failed) ||
      failed.why.unwatched_nodes.empty() ||
      (failed.job.unwatched_on_clean_nodes.empty() && !any_of(failed.job.steps, had_a_recorder))) {
    return std::nullopt;
  }
  return in_doubt(failed.failure, Remark::kNodesUnwatched);
}

constexpr VerdictRule<Failed> kIfATaskFailed[] = {
    // No fault of the fabric is ever blamed for these failures.
    {"node-rebooted", node_rebooted},
    {"out-of-memory", out_of_memory},
    {"slurmstepd-died", slurmstepd_died},
    // Something outside the job was broken at the time.
    {"outside-cause", outside_cause},
    {"step-not-launched", step_not_launched},
    {"output-names-fault", output_names_fault},
    {"crash-beside-old-fault", crash_beside_old_fault},
    {kFaultInDoubt, fault_in_doubt},
    {"peer-or-route", peer_or_route},
    {"complaints-disagree", complaints_disagree},
    // The program said why it failed.
    {"missing-on-some-nodes", missing_on_some_nodes},
    {"program-error", program_error},
    // Nothing was seen broken, but that cannot be ruled out.
    {"output-shared", output_is_shared},
    {"only-victims", only_victims},
    {"ports-in-trouble", ports_in_trouble},
    {"node-silent", node_silent},
    {"node-unwatched", node_unwatched},
    {"out-of-reach", out_of_reach},
    // Nothing speaks for the job.
    {"first-failure", first_failure},
};

// The last rule of every table always fits.
template <typename Table, typename Input>
Decision apply_table(const Table& table, const Input& input) {
  for (const auto& rule : table) {
    if (Ruling ruling = rule.decide(input)) {
      ruling->rule = rule.name;
      return std::move(*ruling);
    }
  }
  return {};
}

}  // namespace

Decision apply_rules(const JobEvidence& job, const Run& run, const Ending& ending,
                     const FirstFailure& first, const Explanation& why,
                     const HiddenFailure* hidden) {
  const JobFinding* effect = first.effect();
  // A node's own record of its reboot says more than Slurm's loss of it.
  if (ending.lost_node && !(effect && effect->kind == kind::kNodeRebooted))
    return apply_table(kIfSlurmLostANode, NodeLost{*ending.lost_node, effect});
  if (!effect)
    return apply_table(kIfNothingFailed,
                       Quiet{job, run, first.state, first.tolerated, why, hidden});
  const Stopped stopped{job, run, first.output, why};
  Decision decision =
      effect->meaning().role == Role::kEnd
          ? apply_table(kIfSlurmEndedIt, Ended{stopped, *effect})
          : apply_table(kIfATaskFailed, Failed{stopped, *effect, first.order.later});
  // Few programs are ever tested without their network, so any failure may follow from that.
  if (decision.blame == Blame::kApplication && why.dead_port) {
    decision = doubt_over(*why.dead_port, stopped, *effect);
    decision.rule = kFaultInDoubt;
  }
  return decision;
}

std::vector<std::string_view> verdict_rule_names() {
  std::vector<std::string_view> names;
  for (const auto& rule : kIfSlurmLostANode) names.push_back(rule.name);
  for (const auto& rule : kIfNothingFailed) names.push_back(rule.name);
  for (const auto& rule : kIfSlurmEndedIt) names.push_back(rule.name);
  for (const auto& rule : kIfATaskFailed) names.push_back(rule.name);
  return names;
}

}  // namespace stepmortem
