#include "cli/verdict/failure_order.h"

#include <csignal>

namespace stepmortem {
namespace {

// A log's line about a process is only evidence. How that process ended is a finding of its own.
bool is_failure(const JobFinding& finding) {
  return finding.meaning().role == Role::kFailure && !finding.log && !is_lost_node(finding);
}

bool surely_precedes(const JobFinding& early, const JobFinding& late, Duration skew) {
  return early.time + (early.first_node == late.first_node ? Duration() : skew) < late.time;
}

// What a program does on being told to stop is no failure of its own. A slurmstepd's crash is.
bool follows_the_end(const JobFinding& failure, const FindingList& ends, Duration skew) {
  if (failure.kind != kind::kTaskFailed && failure.kind != kind::kTaskCrashed) return false;
  return any_of(ends, [&](const JobFinding* end) {
    if (end->kind == kind::kJobEnded) return end->is_timed && failure.time >= end->time;
    const bool same_step = end->facts.step == failure.facts.step;
    const bool is_just_after = failure.time - end->time < std::chrono::minutes(1);
    return (same_step || is_just_after) && surely_precedes(*end, failure, skew) &&
           (end->facts.signal == SIGTERM || failure.kind == kind::kTaskFailed);
  });
}

}  // namespace

bool is_death_of_slurmstepd(const JobFinding& finding) {
  return has(std::array{kind::kStepdCrashed, kind::kStepdVanished, kind::kNodeRebooted},
             finding.kind);
}

bool is_lost_node(const JobFinding& finding) {
  return finding.meaning().role == Role::kFailure && finding.meaning().scope == Scope::kSlurm &&
         finding.steps.empty();
}

FailureOrder order_failures(const FindingList& findings, Duration skew) {
  FindingList by_time = findings;
  sort_by(by_time, [](auto* one) { return one->time; });
  FailureOrder order;
  FindingList ends;
  for (const auto* finding : by_time) {
    if (finding->meaning().role != Role::kEnd) continue;
    ends.push_back(finding);
    if (!order.ended_by || finding->kind == kind::kJobEnded) order.ended_by = finding;
  }
  FindingList& candidates = order.earliest;
  for (const auto* finding : by_time) {
    if (!is_failure(*finding) || follows_the_end(*finding, ends, skew)) continue;
    if (!candidates.empty() && finding->time > candidates.front()->time + skew) break;
    const auto is_before = [&](const JobFinding* other) {
      return surely_precedes(*other, *finding, skew);
    };
    if (!any_of(candidates, is_before)) candidates.push_back(finding);
  }
  // Where the clocks cannot order them, the precedence of their kinds does.
  const auto likelier = [](auto* a, auto* b) {
    return a->meaning().precedence < b->meaning().precedence;
  };
  if (!candidates.empty())
    order.first = *std::min_element(candidates.begin(), candidates.end(), likelier);

  for (const auto* finding : by_time) {
    const bool is_end = has(ends, finding);
    if (finding != order.start() && (is_end || is_failure(*finding)))
      order.later.push_back(finding);
  }
  return order;
}

}  // namespace stepmortem
