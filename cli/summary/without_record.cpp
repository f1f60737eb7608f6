#include "cli/summary/without_record.h"

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <memory>
#include <utility>

#include "cli/findings/job_findings.h"
#include "cli/findings/statuses.h"
#include "cli/summary/owner_view.h"
#include "cli/summary/pending_reason.h"
#include "cli/verdict/blame.h"
#include "cli/verdict/output_evidence.h"
#include "common/base/exit_status.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

constexpr std::string_view kNoRecordRule = "no-record";
// Slurm's times are whole seconds.
constexpr std::chrono::seconds kSlurmsResolution{1};

template <typename Body>
Recorded<Body> as_if_recorded(const Body& body, Duration time) {
  return {std::make_shared<SharedBody<Body>>(SharedBody<Body>{to_line(to_json(body))}), time};
}

bool exited_by_itself(const SlurmJob& job) {
  return has(std::array{SlurmState::kCompleted, SlurmState::kFailed, SlurmState::kOutOfMemory},
             job.state());
}

bool has_crashed(int status) {
  return WIFSIGNALED(status) && is_crash_signal(WTERMSIG(status));
}

// Makes the step that the plugin would have recorded for the script, to carry Slurm's answer and
// the output. Its task has a status only if that tells how the script ended.
std::vector<Step> make_batch_step(const SlurmJob& job, const ReadOutput& output,
                                  const UnrecordedView& view) {
  NodeStep script;
  script.node = job.batch_host.empty() ? *expand_hostlist(job.nodes).begin() : job.batch_host;
  script.step = kBatchStep;
  script.restart = job.restarts.value_or(0);
  script.started = job.started();
  script.last_seen = job.ended_or(view.now);
  event::StepStart start;
  start.job_nodes = job.nodes;
  script.start = as_if_recorded(start, script.started);
  script.launch = as_if_recorded(event::StepLaunch(), script.started);
  if (has_finished(job.state())) script.end = as_if_recorded(event::StepEnd(), script.last_seen);
  script.outputs = {
      as_if_recorded(event::StepOutput{output.stderr_path, output.stdout_path}, script.last_seen)};
  script.job_states = {as_if_recorded<event::JobState>(job, script.last_seen)};
  for (const auto& log : output.logs) script.logs.push_back(as_if_recorded(log, script.last_seen));
  if (job.runs_script() && (view.step.empty() || view.step == kBatchStep) &&
      exited_by_itself(job) && job.state() != SlurmState::kOutOfMemory) {
    script.tasks[0] = {std::nullopt, job.wait_status, script.last_seen};
  }
  return assemble_steps({std::move(script)});
}

// Slurm keeps one status for a whole step, so no rank can be named.
JobFinding judge_slurms_step(const SlurmStep& step, const SlurmJob& job) {
  const auto who = step.name.empty()         ? "the job"
                   : step.name == kBatchStep ? "the batch script"
                                             : format("step {} ({})", step.name, step.program);
  const int status = step.wait_status;
  Finding finding(has_crashed(status) ? kind::kTaskCrashed : kind::kTaskFailed,
                  format("{} {} on {}{}", who, describe_wait_status(status), step.nodes,
                         usual_meaning_of(status).remark),
                  kReadTheOutput);
  if (step.state == SlurmState::kOutOfMemory) {
    finding = {kind::kOom, format("{} ran out of memory on {}", who, step.nodes),
               "Ask for more memory, or use less."};
  } else if (WIFSIGNALED(status)) {
    finding.fields["signal"] = WTERMSIG(status);
  } else {
    finding.fields["exit_code"] = WEXITSTATUS(status);
  }
  put(finding.fields, "step", step.name);
  JobFinding placed(std::move(finding), expand_hostlist(step.nodes), job.restarts.value_or(0),
                    step.ended);
  placed.steps = {step.name};
  return placed;
}

struct StepFindings {
  std::vector<JobFinding> last;     // The job ended of these.
  std::vector<JobFinding> earlier;  // The script went on after these, or Slurm ended the job.
};

StepFindings judge_slurms_steps(const SlurmJob& job, const std::string& only_step) {
  auto steps = job.steps;
  erase_if(steps, [&](auto& step) { return !only_step.empty() && step.name != only_step; });
  StepFindings findings;
  for (const auto& step : steps) {
    const bool is_of_srun = parse_integer<std::uint32_t>(step.name).has_value();
    const bool has_failed = step.state == SlurmState::kFailed || has_crashed(step.wait_status);
    if (step.state != SlurmState::kOutOfMemory && !(is_of_srun && has_failed)) continue;
    const bool is_last = exited_by_itself(job) && (!is_of_srun || &step == &steps.back());
    (is_last ? findings.last : findings.earlier).push_back(judge_slurms_step(step, job));
  }
  // Without slurmdbd there are no steps, and only the job's own status is known.
  const bool lacks_memory =
      job.state() == SlurmState::kOutOfMemory &&
      !any_of(findings.last, [](auto& one) { return one.kind == kind::kOom; });
  const bool lacks_status = job.state() == SlurmState::kFailed && job.wait_status != 0 &&
                            findings.last.empty() && !job.is_batch && !job.is_component();
  if (only_step.empty() && (lacks_memory || lacks_status)) {
    findings.last.push_back(judge_slurms_step(
        {"", "", job.nodes, job.state(), job.wait_status, job.ended_or({})}, job));
  }
  return findings;
}

const JobFinding* find_complaint(const std::vector<JobFinding>& findings) {
  return first_of(findings, [](const JobFinding& one) {
    return one.is_from_output() && one.severity != Severity::kInfo;
  });
}

// The rules' own sentences for a job without a failure speak of recorded tasks.
void word_without_failure(const SlurmJob& job, const std::string& step, Summary& summary) {
  const auto* own = first_of(job.steps, [&](const SlurmStep& one) { return one.name == step; });
  const SlurmState state = own ? own->state : job.state();
  const auto who = own ? "step " + step : "the job";
  Verdict& verdict = summary.verdict;
  verdict.next.clear();
  verdict.summary = state == SlurmState::kCompleted ? who + " completed"
                    : state == SlurmState::kRunning
                        ? who + " is running"
                        : format("Slurm says that {} is {}", who,
                                 own ? name_of(state) : std::string_view(job.state_name));
  if (const auto* complaint = find_complaint(summary.findings)) {
    verdict.summary += format("; but its output says \"{}\"", complaint->quote);
    verdict.next = "Read the job's output around this error.";
    verdict.evidence = {{complaint - summary.findings.data(), complaint->summary(), true}};
  }
  verdict.gist = verdict.summary;
}

void find_cause(const SlurmJob& job, const ReadOutput& output, const UnrecordedView& view,
                Summary& summary) {
  const auto steps = make_batch_step(job, output, view);
  summary.output_ends = find_output_ends(steps);
  StepFindings of_steps = judge_slurms_steps(job, view.step);
  auto& findings = summary.findings = std::move(of_steps.last);
  for (auto& finding : judge_processes(job.id, steps, merge_crashes(steps), kSlurmsResolution))
    findings.push_back(std::move(finding));
  const auto runs = describe_runs(steps, findings);
  for (auto& finding : judge_surroundings(steps)) findings.push_back(std::move(finding));
  const JobEvidence evidence{steps, runs, findings,          summary.nodes, summary.silent_nodes,
                             {},    {},   kSlurmsResolution, summary.stacks};
  Decision decision = decide_verdict(evidence);
  // The script's file also holds what its steps printed, on whichever node.
  if (decision.place.form == PlaceForm::kBatchScript) decision.place = {};
  // Slurm calls the job failed, so the kill was no cancel, and an error may have led to it.
  const bool was_killed = decision.finding && decision.finding->kind == kind::kTaskKilled;
  if (was_killed && decision.quotes.empty()) {
    const auto* error =
        find_programs_error(runs.back(), pointers_to(std::as_const(findings)), *decision.finding);
    decision = with_quote(std::move(decision), QuoteAs::kOutput, error);
  }
  summary.verdict = word_verdict(decision, evidence);
  if (was_killed)
    summary.verdict.next = "Read the job's own output. It was neither cancelled nor out of time.";
  if (!decision.finding) word_without_failure(job, view.step, summary);
  for (auto& finding : of_steps.earlier) findings.push_back(std::move(finding));
  // The advice goes by the blame, so it must be given before that is withheld.
  const bool names_an_error = decision.is_from_output || summary.verdict.kind == kind::kOom;
  if (decision.finding && ((view.is_for_owner && names_an_error) || summary.verdict.next.empty()))
    adapt_to_owner(summary);
}

Verdict explain_why_not_begun(const SlurmJob& job) {
  Verdict verdict;
  if (has_finished(job.state())) {
    verdict.summary = job.state() == SlurmState::kCancelled
                          ? "the job was cancelled before it started"
                          : format("the job ended as {} before it started", job.state_name);
    if (job.reason() != SlurmReason::kNone && !job.reason_name.empty())
      verdict.summary += format("; Slurm's last reason was {}", job.reason_name);
  } else {
    // A shell would take the brackets of "42_[8-99]" for a pattern.
    auto [why, next] = explain_pending(
        job.reason_name, contains(job.alias, "[") ? std::to_string(job.id) : job.shown_id());
    verdict.summary = "the job is pending: " + why;
    verdict.next = std::move(next);
  }
  if (job.has_run_before) verdict.summary += "; it had run before, and was requeued";
  verdict.gist = verdict.summary;
  return verdict;
}

// Had a program failed of its own error, its node would have archived the job.
bool may_have_been_handled(const JobFinding& finding) {
  return finding.severity == Severity::kInfo ||
         (finding.is_from_output() && finding.blame == Blame::kApplication);
}

// A shell gives 128 plus the signal that ended its command, and sacct takes those 128 off again.
void note_doubtful_status(const SlurmJob& job, Summary& summary) {
  const int code = WEXITSTATUS(job.wait_status);
  if (!job.is_in_queue && (is_crash_signal(code) || code == SIGKILL || code == SIGTERM)) {
    summary.notes.push_back(format("sacct may give status {}, which stands for {}, as {}.",
                                   code + 128, signal_name(code), code));
  }
}

}  // namespace

Summary summarize_from_slurm(const SlurmJob& job, const ReadOutput& output,
                             const UnrecordedView& view) {
  const SlurmState state = job.state();
  Summary summary{job.id, job.uid, job.user, job.name};
  summary.has_record = false;
  summary.alias = job.alias;
  summary.slurm_state = state;
  summary.slurm_state_name = job.state_name;
  summary.state = state == SlurmState::kCompleted ? StepState::kCompleted
                  : has_finished(state)           ? StepState::kFailed
                  : job.has_begun()               ? StepState::kRunning
                                                  : StepState::kUnknown;
  bool is_nobodys_fault = !job.has_run_before;
  if (job.has_begun()) {
    summary.nodes = expand_hostlist(job.nodes);
    summary.started = job.started();
    summary.last_seen = job.ended_or(view.now);
    summary.stderr_path = output.stderr_path;
    summary.stdout_path = output.stdout_path;
    find_cause(job, output, view, summary);
    is_nobodys_fault = state == SlurmState::kCompleted && view.archive_vouches && output.is_whole &&
                       all_of(summary.findings, may_have_been_handled);
    summary.notes = output.notes;
    if (!job.is_batch && !job.is_component() && state != SlurmState::kCompleted)
      summary.notes.emplace_back("It ran no batch script, so Slurm names no file with its output.");
    note_doubtful_status(job, summary);
  } else {
    summary.verdict = explain_why_not_begun(job);
    is_nobodys_fault &= state != SlurmState::kNodeFail && state != SlurmState::kBootFail;
  }
  summary.verdict.blame = is_nobodys_fault ? Blame::kNone : Blame::kUnknown;
  summary.verdict.rule = kNoRecordRule;
  summary.verdict.nodes.clear();
  return summary;
}

}  // namespace stepmortem
