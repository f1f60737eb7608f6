#include "cli/verdict/output_evidence.h"

#include <csignal>

#include "common/findings/causal_rank.h"
#include "common/logs/alarm.h"

namespace stepmortem {
namespace {

// A complaint of a full disk explains an exception only if that follows within a traceback's
// length, and a plain exit only if the program did not write on for long.
constexpr std::int64_t kLinesToException = 50;
constexpr std::int64_t kLinesToExit = 200;
// A script says within this many lines that a program has failed. More are the program's own.
constexpr std::int64_t kLinesOfScript = 3;
// Errors that are at most this far apart tell of one failure.
constexpr std::int64_t kLinesInOneReport = 12;

std::int64_t lines_after(const JobFinding& finding) {
  return finding.facts.lines_after.value_or(0);
}

bool ran_tasks_on(const Run& run, const std::string& node) {
  return run.last_of_srun && run.last_of_srun->state == StepState::kFailed &&
         any_of(run.last_of_srun->node_steps, [&](const NodeStep& node_step) {
           return node_step.node == node && !node_step.tasks.empty();
         });
}

bool is_contradicted(const JobFinding& error, const Run& run, const JobFinding& effect) {
  if (is_hard_crash(effect) && error.is_from_output()) return true;
  // A shell's report of a crash adds nothing to the recorder's.
  if (error.kind == kind::kSegfault && error.is_from_output() &&
      effect.kind == kind::kTaskCrashed && !effect.log)
    return true;
  // An MPI library may fail an assertion of its own when a peer is gone.
  if (error.kind == kind::kAssert && effect.failed_assertion)
    return effect.failed_assertion != error.facts.assertion_site();
  if (error.kind == kind::kLaunchFailed) return ran_tasks_on(run, error.facts.failed_node);
  // A shell goes on after "command not found", and gives up with one of these.
  const auto code = effect.facts.exit_code;
  return error.kind == kind::kCannotStart && error.severity != Severity::kFail && code != 126 &&
         code != 127;
}

bool can_be_the_reason(const JobFinding& finding, const JobFinding& effect) {
  if (finding.severity == Severity::kInfo || finding.use != Use::kYes) return false;
  const bool is_error = finding.meaning().role == Role::kError ||
                        (is_site_kind(finding.kind) && finding.blame == Blame::kApplication &&
                         finding.severity == Severity::kFail);
  if (!finding.is_from_output())
    return finding.log && is_error && effect.time - kRetryTime <= finding.last_known;
  const CausalRank rank = causal_rank_of(finding);
  return is_error || rank == CausalRank::kOutside || rank == CausalRank::kSlurm ||
         rank == CausalRank::kOwnError;
}

// Whether the program went on after the complaint, so that it is not why the job failed. Programs
// often warn and go on, but seldom after a complaint that they raised as an exception.
bool was_survived(const JobFinding& complaint, const FindingList& errors) {
  const Scope scope = complaint.meaning().scope;
  const bool is_of_slurm = scope == Scope::kSlurm && complaint.meaning().role == Role::kCause;
  const bool is_raised = complaint.facts.is_exception;
  const bool is_everyday = !is_raised && (scope == Scope::kStorage || is_of_slurm);
  const auto shows_that_it_went_on = [&](const JobFinding* other) {
    const std::int64_t distance = lines_after(complaint) - lines_after(*other);
    if (other == &complaint || causal_rank_of(*other) != CausalRank::kOwnError ||
        other->kind == kind::kMpiAbort || !complaint.is_from_output() || !other->is_from_output())
      return false;
    if (is_everyday) return is_of_slurm || is_mistake(*other) || distance > kLinesToException;
    // Another rank may fail of it, but not by a mistake of its own.
    if (other->facts.is_mistake)
      return distance > (scope == Scope::kStorage ? 0 : kLinesToException);
    return !is_raised && complaint.blame != Blame::kNode && other->facts.is_exception &&
           distance > kLinesToExit;
  };
  const auto most_lines = complaint.kind == kind::kStorageFull ? kLinesToExit : kLinesToException;
  return (is_everyday && lines_after(complaint) > most_lines) ||
         any_of(errors, shows_that_it_went_on);
}

// A message that a rule knows, but that is too slight to decide a verdict, is quoted like any
// other.
Alarm alarm_in(const JobFinding& message) {
  if (message.is_last_line) return Alarm::kNone;
  if (message.facts.alarm > 0) return static_cast<Alarm>(message.facts.alarm);
  return Alarm::kError;
}

bool can_be_quoted(const JobFinding& message) {
  const Role role = message.meaning().role;
  return message.kind == kind::kErrorLine ||
         (message.severity != Severity::kFail && role == Role::kError);
}

// The last lines count most, and among those the ones that sound most like an error.
const JobFinding* choose_error_line(FindingList lines) {
  erase_if(lines,
           [](auto* one) { return !can_be_quoted(*one) || lines_after(*one) > kLinesToExit; });
  sort_by(lines, [](const JobFinding* one) {
    const bool is_near_end = lines_after(*one) <= kLinesInOneReport;
    const bool is_alarming = alarm_in(*one) > Alarm::kFaint;
    const bool is_error = alarm_in(*one) >= Alarm::kError;
    return std::tuple(!(is_error || (is_alarming && is_near_end)), !is_near_end, !is_error,
                      !one->is_last_line && !is_alarming, one->output_file.empty(),
                      one->log != event::LogSource::kStderr, lines_after(*one));
  });
  return lines.empty() ? nullptr : lines.front();
}

// A program may log an exception, work on, and later stop for a reason that no rule knows. With
// several ranks, the lines after an exception are rather those of the other ranks.
bool was_caught(const JobFinding& error, const FindingList& findings, const JobFinding& effect) {
  const auto is_of_other_ranks = [](const JobFinding* one) {
    return one->is_from_output() && one->meaning().role == Role::kVictim &&
           ranks_in(one->facts.ranks) != std::set<long>{0};
  };
  if (!error.facts.is_exception || error.facts.aborts || error.blame != Blame::kApplication ||
      effect.count > 1 || any_of(findings, is_of_other_ranks))
    return false;
  return any_of(findings, [&](const JobFinding* later) {
    return later->log == error.log && later->output_file == error.output_file &&
           can_be_quoted(*later) && alarm_in(*later) > Alarm::kFaint &&
           lines_after(*later) <= kLinesOfScript &&
           lines_after(error) - lines_after(*later) > kLinesOfScript;
  });
}

// srun's own reports list their ranks, and say nothing that the plugin has not seen.
bool is_launchers_report(const JobFinding& finding) {
  return finding.kind == kind::kRankDied && finding.facts.ranks.empty();
}

bool reports_a_rank(const JobFinding& finding) {
  const bool is_abort = finding.kind == kind::kMpiAbort && finding.blame == Blame::kApplication;
  return finding.facts.rank &&
         (is_abort || (is_launchers_report(finding) && finding.facts.signal != SIGTERM));
}

const JobFinding* choose_report(FindingList reports, bool has_victims) {
  const auto* aborted = first_of(reports, [](auto* one) { return one->kind == kind::kMpiAbort; });
  if (aborted) return *aborted;
  // Each node's torchrun names a rank, on most nodes a victim. Those exit with a status.
  const auto* killed =
      first_of(reports, [](auto* one) { return one->facts.signal.value_or(SIGABRT) != SIGABRT; });
  if (killed) return *killed;
  sort_by(
      reports, [](auto* one) { return lines_after(*one); }, std::greater<>());
  return reports.empty() || (reports.size() > 1 && has_victims) ? nullptr : reports.front();
}

}  // namespace

bool is_mistake(const JobFinding& error) {
  return error.facts.is_mistake || error.kind == kind::kGpuOom;
}

bool is_hard_crash(const JobFinding& failure) {
  const int signal = failure.facts.signal.value_or(0);
  return failure.kind == kind::kTaskCrashed && signal != SIGABRT && signal != SIGBUS;
}

OutputEvidence read_output_evidence(const Run& run, const FindingList& findings,
                                    const JobFinding& effect) {
  OutputEvidence output;
  FindingList reports, messages;
  for (const auto* finding : findings) {
    if (!finding->is_from_output()) continue;
    output.has_launcher |= is_launchers_report(*finding);
    if (reports_a_rank(*finding)) {
      reports.push_back(finding);
      output.reported_ranks.insert(*finding->facts.rank);
    }
    if (finding->meaning().role == Role::kVictim && finding->kind != kind::kRankDied)
      output.victims.push_back(finding);
    messages.push_back(finding);
  }
  output.error_line = choose_error_line(std::move(messages));
  output.has_launcher |= any_of(run.steps, [&](auto* step) {
    return runs_a_launcher(*step) && effect.steps.count(step->name) > 0;
  });
  output.report_of_rank = choose_report(std::move(reports), !output.victims.empty());
  return output;
}

const JobFinding* find_programs_error(const Run& run, const FindingList& findings,
                                      const JobFinding& effect) {
  FindingList all = findings;
  erase_if(all, [&](const JobFinding* one) {
    return !can_be_the_reason(*one, effect) || is_contradicted(*one, run, effect);
  });
  FindingList errors = all;
  erase_if(errors, [&](const JobFinding* one) {
    return was_survived(*one, all) || was_caught(*one, findings, effect);
  });
  // Of like errors the last one counts, since a program may log an exception and go on. The job's
  // own words say more than an Xid.
  sort_by(errors, [](auto* one) { return std::pair(!one->is_from_output(), lines_after(*one)); });
  const auto best = std::min_element(errors.begin(), errors.end(),
                                     [](auto* a, auto* b) { return explains_more(*a, *b); });
  return best == errors.end() ? nullptr : *best;
}

const JobFinding* find_earlier_error(const FindingList& findings, const JobFinding& last) {
  if (!last.is_from_output() || last.is_last_line) return nullptr;
  FindingList earlier = findings;
  erase_if(earlier, [&](const JobFinding* one) {
    const bool is_error = one->kind == kind::kErrorLine ? alarm_in(*one) > Alarm::kFaint
                                                        : one->meaning().role == Role::kError;
    if (one == &last || !one->is_from_output() || !is_error) return true;
    // A script's own error about a module is in Slurm's file, and its program's may be in another.
    if (one->output_file != last.output_file || one->log != last.log)
      return !last.facts.says_missing || one->kind != kind::kCannotStart;
    const std::int64_t distance = lines_after(*one) - lines_after(last);
    const bool is_same_report = can_be_quoted(last) && distance <= kLinesInOneReport;
    return distance <= 0 || !(last.facts.says_missing || is_same_report);
  });
  // A script that could not set itself up is doomed from that line on.
  sort_by(earlier, [](const JobFinding* one) {
    const int sort = one->kind == kind::kCannotStart ? 0 : one->kind != kind::kErrorLine ? 1 : 2;
    return std::tuple(sort, alarm_in(*one) < Alarm::kError, -lines_after(*one));
  });
  return earlier.empty() ? nullptr : earlier.front();
}

std::set<long> labelled_ranks(const JobFinding& message, const OutputEvidence& output) {
  // Under a launcher, srun's labels only number its daemons.
  const FindingFacts& facts = message.facts;
  return ranks_in(!facts.rank_labels.empty() || output.has_launcher ? facts.rank_labels
                                                                    : facts.task_labels);
}

// A rank that failed by itself printed none of the victims' lines. Without labels, it shows only by
// having failed well before enough others.
bool only_victims_failed(const OutputEvidence& output, const JobFinding& failure,
                         const FindingList& later) {
  if (output.victims.empty()) return false;
  if (output.has_launcher && !failure.log && failure.kind == kind::kTaskFailed) return true;
  std::set<long> labelled;
  std::uint64_t lines = 0;
  for (const auto* victim : output.victims) {
    labelled.merge(labelled_ranks(*victim, output));
    lines = std::max(lines, victim->count);
  }
  const auto ranks = expand_numbers(failure.facts.ranks);
  if (!labelled.empty()) return includes(labelled, ranks);
  std::uint64_t others = 0;
  for (const auto* finding : later) {
    if (finding->steps == failure.steps && finding->meaning().role == Role::kFailure)
      others += finding->count;
  }
  return others < lines;
}

}  // namespace stepmortem
