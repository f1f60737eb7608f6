#include "cli/verdict/rules.h"

#include <csignal>

#include "cli/verdict/wording.h"
#include "common/base/hostlist.h"
#include "common/findings/standing.h"

namespace stepmortem {
namespace {

using Ruling = std::optional<Verdict>;

// A hard crash, or a mistake in the program such as a KeyError, which no fault outside it leads to.
bool is_programs_own_doing(const Case& facts) {
  return is_hard_crash(*facts.failure) || (facts.word.error && is_mistake(*facts.word.error));
}

// Bad memory or a dead GPU can make a program do anything.
bool can_crash_a_program(const OutsideCause& cause) {
  const Scope scope = cause.evidence.front()->meaning().scope;
  return scope == Scope::kGpu || scope == Scope::kDimm;
}

// Where the plugin runs alone, the exit status is all that there ever is to go by. Where recorders
// run, a step that none watched has lost evidence.
bool site_runs_recorders(const JobEvidence& job) {
  for (const auto& step : job.steps) {
    for (const auto& part : step.parts) {
      if (part.had_recorder || part.launch->expects_recorder) return true;
    }
  }
  return !job.unwatched_on_clean_nodes.empty();
}

bool cause_is_on_failed_node(const Case& facts) {
  return facts.cause && facts.cause->culprits.count(facts.failure->first_node) > 0;
}

Verdict blame_failure(const Case& facts) {
  if (facts.word.error) return blame_error(facts);
  const Verdict verdict = blame_finding(*facts.failure);
  return is_hard_crash(*facts.failure)
             ? verdict
             : with_quote(verdict, "its last error was", facts.word.error_line);
}

// The node's own record of a reboot says more.
Ruling slurm_lost_a_node(const Case& facts) {
  if (!facts.lost_node || (facts.failure && facts.failure->kind == kind::kNodeRebooted))
    return std::nullopt;
  Verdict verdict = blame_finding(*facts.lost_node);
  if (const auto* effect = facts.failure ? facts.failure : facts.end)
    verdict.consequences.push_back(effect->summary());
  verdict.is_final = !verdict.is_from_output && !verdict.nodes.empty();
  return verdict;
}

Ruling nodes_saw_no_trouble(const Case& facts) {
  if (!facts.job.steps.empty()) return std::nullopt;
  return Verdict{Blame::kNone, "the nodes that reported saw no trouble"};
}

Ruling running_with_fault(const Case& facts) {
  const auto& cause = facts.cause;
  if (facts.failure || facts.end || !cause || !cause->arose_during_job || !cause->is_tied_to_job)
    return std::nullopt;
  if (all_of(cause->evidence, [](auto* finding) { return finding->over_at.has_value(); }))
    return std::nullopt;
  Verdict verdict = blame_cause(*cause, nullptr, facts.symptoms);
  verdict.summary += "; the job is still running, and may hang";
  return verdict;
}

Verdict after_tolerated(std::string summary, const Case& facts) {
  Verdict verdict{Blame::kNone, std::move(summary)};
  verdict.gist = verdict.summary;
  if (facts.tolerated.empty()) return verdict;
  const auto failure = facts.tolerated.front()->summary();
  verdict.summary += format("; its script went on after {}", failure);
  verdict.evidence = {failure};
  verdict.restated = {failure};
  return verdict;
}

Ruling job_is_running(const Case& facts) {
  if (facts.failure || facts.end || facts.state != StepState::kRunning) return std::nullopt;
  return after_tolerated(
      facts.tolerated.empty() ? "the job is running, with no failure so far" : "the job is running",
      facts);
}

Ruling job_succeeded(const Case& facts) {
  if (facts.failure || facts.end || facts.state != StepState::kCompleted) return std::nullopt;
  if (!facts.tolerated.empty()) return after_tolerated("the job completed", facts);
  const bool ran_once = facts.run.restart == facts.job.steps.front().restart;
  return after_tolerated(
      format("every recorded task{} exited with status 0", ran_once ? "" : " of the last run"),
      facts);
}

Ruling record_not_whole(const Case& facts) {
  if (facts.failure || facts.end) return std::nullopt;
  return Verdict{Blame::kUnknown, "no failure was recorded, but the record of a step is not whole",
                 "Read slurmd's log on the node for lines from stepmortem and slurmstepd."};
}

// A job that hangs on a dead link ends by a cancel or its time limit.
Ruling hung_on_fault(const Case& facts) {
  const auto& cause = facts.cause;
  if (!facts.end || !cause || !cause->is_tied_to_job ||
      (!cause->arose_during_job && facts.symptoms.empty()))
    return std::nullopt;
  const bool lasted = any_of(cause->evidence, [](auto* finding) {
    // A failed read or write returns, and leaves nothing waiting.
    const Scope scope = finding->meaning().scope;
    return scope == Scope::kStorage || scope == Scope::kDimm ? finding->fields.contains("ongoing")
                                                             : !finding->over_at;
  });
  if (!lasted) return std::nullopt;
  return with_whereabouts(blame_cause(*cause, facts.end, facts.symptoms), facts);
}

// Slurm kills a step that it could not launch everywhere, and one whose rank calls MPI_Abort. A
// failed Prolog ends the whole job.
Ruling killed_after_error(const Case& facts) {
  const JobFinding* error = facts.word.error;
  if (!facts.end || !error) return std::nullopt;
  const bool is_own_kill = facts.end->kind == kind::kTaskKilled &&
                           (facts.end->blame != Blame::kNone || facts.word.has_launcher);
  const bool is_launch = error->kind == kind::kLaunchFailed && facts.run.state != "TIMEOUT" &&
                         (facts.end->kind == kind::kTaskKilled || error->blame == Blame::kNode);
  return is_own_kill || is_launch ? Ruling(blame_error(facts)) : std::nullopt;
}

// Ranks wait for ever for one that has raised an exception. But a program may as well have logged
// it and gone on, so it is only quoted. mpirun often crashes on its way out, which says nothing.
Ruling ended_from_outside(const Case& facts) {
  if (!facts.end) return std::nullopt;
  const bool has_timed_out = facts.run.state == "TIMEOUT" || facts.run.state == "CANCELLED";
  const JobFinding* error = facts.word.error;
  const bool came_before = has_timed_out && error && !error->follows_cancel;
  return with_quote(with_whereabouts(blame_finding(*facts.end), facts),
                    "before that, its output says", came_before ? error : nullptr);
}

// Only that node's own trouble can explain a reboot, or a lack of memory.
Ruling node_rebooted(const Case& facts) {
  if (facts.failure->kind != kind::kNodeRebooted) return std::nullopt;
  return cause_is_on_failed_node(facts) ? blame_cause(*facts.cause, facts.failure, {})
                                        : blame_finding(*facts.failure);
}

Ruling out_of_memory(const Case& facts) {
  if (facts.failure->kind != kind::kOom) return std::nullopt;
  const bool node_had_none =
      cause_is_on_failed_node(facts) && facts.cause->evidence.front()->kind == kind::kOom;
  return node_had_none ? blame_cause(*facts.cause, facts.failure, {})
                       : blame_finding(*facts.failure);
}

Ruling slurmstepd_died(const Case& facts) {
  return is_death_of_slurmstepd(*facts.failure) ? Ruling(blame_finding(*facts.failure))
                                                : std::nullopt;
}

Ruling outside_cause(const Case& facts) {
  const auto& cause = facts.cause;
  if (!cause || !cause->is_tied_to_job) return std::nullopt;
  const bool has_crashed = is_hard_crash(*facts.failure);
  if (is_programs_own_doing(facts) && !has_crashed) return std::nullopt;
  const bool fits = !facts.symptoms.empty() ||
                    (cause->arose_during_job && (!has_crashed || can_crash_a_program(*cause)));
  if (!fits) return std::nullopt;
  Verdict verdict = blame_cause(*cause, facts.failure, facts.symptoms);
  if (facts.word.error)
    verdict.consequences.insert(verdict.consequences.begin(), facts.word.error->summary());
  return verdict;
}

Ruling step_not_launched(const Case& facts) {
  if (facts.failure->kind != kind::kLaunchFailed) return std::nullopt;
  const JobFinding* error = facts.word.error;
  Verdict verdict = blame_finding(*facts.failure);
  if (!error || error->meaning().scope != Scope::kSlurm) return verdict;
  if (verdict.blame == Blame::kUnknown) verdict.blame = error->blame;
  return with_quote(std::move(verdict), "the job's output says", error);
}

Ruling output_names_fault(const Case& facts) {
  const JobFinding* error = facts.word.error;
  return error && standing_of(*error) < Standing::kComplaint ? Ruling(blame_error(facts))
                                                             : std::nullopt;
}

Ruling crash_beside_old_fault(const Case& facts) {
  const auto& cause = facts.cause;
  if (!cause || (cause->arose_during_job && cause->is_tied_to_job)) return std::nullopt;
  const bool has_crashed = facts.failure->kind == kind::kTaskCrashed && !cause->arose_during_job;
  return has_crashed || is_programs_own_doing(facts) ? Ruling(blame_failure(facts)) : std::nullopt;
}

Ruling fault_in_doubt(const Case& facts) {
  const auto& cause = facts.cause;
  if (!cause) return std::nullopt;
  const char* doubt = !cause->arose_during_job ? "there was a fault that may be older than the job"
                      : cause->is_tied_to_job
                          ? "nothing shows whether a fault of that time led to it"
                      : cause->evidence.front()->fields.contains("mig")
                          ? "MIG hides which GPU the job had"
                          : "nothing shows whether the job used what failed";
  return with_quote(
      in_doubt(*facts.failure, format("{} ({})", doubt, cause->summary), cause->evidence,
               "Read the job's own output for signs of the fault. " + cause->next),
      "the job's output says", facts.word.error);
}

Ruling complaints_disagree(const Case& facts) {
  if (facts.symptoms.empty() || is_programs_own_doing(facts)) return std::nullopt;
  return with_quote(
      in_doubt(*facts.failure,
               "the job could not reach something, and the reports do not agree on what",
               facts.symptoms, facts.symptoms.front()->next),
      "the job's output says", facts.word.error);
}

Ruling program_error(const Case& facts) {
  return facts.word.error ? Ruling(blame_error(facts)) : std::nullopt;
}

// Any of the errors there may have been this job's, and its reason to fail.
Ruling output_is_shared(const Case& facts) {
  if (facts.failure->blame != Blame::kApplication || is_hard_crash(*facts.failure))
    return std::nullopt;
  for (const Step* step : facts.run.steps) {
    for (const auto& part : step->parts) {
      const auto* log = first_of(part.logs, [](auto& one) { return !one->kinds_left_out.empty(); });
      if (!log) continue;
      return in_doubt(*facts.failure,
                      format("its output has errors ({}), but is shared with job {}",
                             fmt::join((*log)->kinds_left_out, ", "), (*log)->shared_with),
                      {}, "Give each job an output file of its own, with %j in its name.");
    }
  }
  return std::nullopt;
}

Ruling only_victims(const Case& facts) {
  if (!facts.only_victims_failed || is_hard_crash(*facts.failure)) return std::nullopt;
  const JobFinding& victim = *facts.word.victims.front();
  Verdict verdict = blame_finding(victim);
  verdict.summary = format("{}; no rank is known to have failed by itself", victim.quote);
  verdict.consequences.push_back(facts.failure->summary());
  verdict = with_quote(std::move(verdict), "the job's last error was", facts.word.error_line);
  return with_whereabouts(std::move(verdict), facts);
}

Ruling node_silent(const Case& facts) {
  const auto& silent = facts.job.silent_nodes;
  if (facts.failure->kind != kind::kTaskFailed || silent.empty()) return std::nullopt;
  return with_quote(
      in_doubt(*facts.failure,
               format("it may have followed something on {}, from which nothing arrived",
                      compress_hostlist(silent)),
               {}, "Get the events of those nodes, or find out whether they are alive."),
      "its last error was", facts.word.error_line);
}

Ruling node_unwatched(const Case& facts) {
  if (facts.failure->blame != Blame::kApplication || is_programs_own_doing(facts) ||
      facts.unwatched_nodes.empty() || !site_runs_recorders(facts.job)) {
    return std::nullopt;
  }
  return in_doubt(
      *facts.failure,
      format("no recorder watched {} to the end, so a fault or a cancel cannot be ruled out",
             compress_hostlist(facts.unwatched_nodes)),
      {}, "Read the job's own output, and run \"stepmortem doctor\" on those nodes.");
}

Ruling first_failure(const Case& facts) {
  return blame_failure(facts);
}

}  // namespace

const std::vector<VerdictRule>& verdict_rules() {
  static const std::vector<VerdictRule> rules = {
      // Slurm's word stands, whatever the tasks did.
      {"slurm-lost-a-node", slurm_lost_a_node},
      // Nothing failed that the script did not tolerate, and nobody ended the job.
      {"nodes-saw-no-trouble", nodes_saw_no_trouble},
      {"running-with-fault", running_with_fault},
      {"job-running", job_is_running},
      {"job-succeeded", job_succeeded},
      {"record-not-whole", record_not_whole},
      // It was ended before anything of its own failed.
      {"hung-on-fault", hung_on_fault},
      {"killed-after-error", killed_after_error},
      {"ended-from-outside", ended_from_outside},
      // From here on there is a failure. These keep their blame whatever the fabric did.
      {"node-rebooted", node_rebooted},
      {"out-of-memory", out_of_memory},
      {"slurmstepd-died", slurmstepd_died},
      // Something outside the job was broken at the time.
      {"outside-cause", outside_cause},
      {"step-not-launched", step_not_launched},
      {"output-names-fault", output_names_fault},
      {"crash-beside-old-fault", crash_beside_old_fault},
      {"fault-in-doubt", fault_in_doubt},
      {"complaints-disagree", complaints_disagree},
      // The program said why it failed.
      {"program-error", program_error},
      // Nothing was seen broken, but that cannot be ruled out.
      {"output-shared", output_is_shared},
      {"only-victims", only_victims},
      {"node-silent", node_silent},
      {"node-unwatched", node_unwatched},
      // Nothing speaks for the job.
      {"first-failure", first_failure},
  };
  return rules;
}

}  // namespace stepmortem
