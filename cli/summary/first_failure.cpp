#include "cli/summary/first_failure.h"

#include <algorithm>
#include <csignal>

#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

// Of failures that the clocks cannot order, one earlier in this list is likelier to cause a later
// one than the reverse.
constexpr std::string_view kLikeliestCauses[] = {
    kind::kNodeRebooted, kind::kStepdCrashed, kind::kStepdVanished, kind::kOom,
    kind::kTaskCrashed,  kind::kTaskFailed,   kind::kUnkillable};

std::size_t likelihood_rank(const JobFinding& finding) {
  const auto* found =
      std::find(std::begin(kLikeliestCauses), std::end(kLikeliestCauses), finding.kind);
  return static_cast<std::size_t>(found - std::begin(kLikeliestCauses));
}

// A log's word about a process is evidence. How that process ended is a finding of its own.
bool is_failure(const JobFinding& finding) {
  return likelihood_rank(finding) < std::size(kLikeliestCauses) &&
         !finding.fields.contains("source");
}

bool surely_precedes(const JobFinding& early, const JobFinding& late, Duration skew) {
  return early.time + (early.first_node == late.first_node ? Duration() : skew) < late.time;
}

// What a program does on being told to stop is no failure of its own. A slurmstepd's crash is.
bool follows_the_end(const JobFinding& failure, const FindingList& ends, Duration skew) {
  if (failure.kind != kind::kTaskFailed && failure.kind != kind::kTaskCrashed) return false;
  return std::any_of(ends.begin(), ends.end(), [&](const JobFinding* end) {
    if (end->kind == kind::kJobEnded) return end->is_timed && failure.time >= end->time;
    const bool same_step = text_at(end->fields, "step") == text_at(failure.fields, "step");
    const bool is_just_after = failure.time - end->time < std::chrono::minutes(1);
    return (same_step || is_just_after) && surely_precedes(*end, failure, skew) &&
           (int_at(end->fields, "signal") == SIGTERM || failure.kind == kind::kTaskFailed);
  });
}

}  // namespace

bool is_death_of_slurmstepd(const JobFinding& finding) {
  return finding.kind == kind::kStepdCrashed || finding.kind == kind::kStepdVanished ||
         finding.kind == kind::kNodeRebooted;
}

FailureOrder order_failures(const FindingList& findings, Duration skew) {
  FindingList by_time = findings;
  std::stable_sort(by_time.begin(), by_time.end(),
                   [](auto* a, auto* b) { return a->time < b->time; });
  FailureOrder order;
  FindingList ends;
  for (const auto* finding : by_time) {
    if (finding->kind != kind::kJobEnded && finding->kind != kind::kTaskKilled) continue;
    ends.push_back(finding);
    if (!order.ended_by || finding->kind == kind::kJobEnded) order.ended_by = finding;
  }
  FindingList candidates;
  for (const auto* finding : by_time) {
    if (!is_failure(*finding) || follows_the_end(*finding, ends, skew)) continue;
    if (!candidates.empty() && finding->time > candidates.front()->time + skew) break;
    const auto is_before = [&](const JobFinding* other) {
      return surely_precedes(*other, *finding, skew);
    };
    if (std::none_of(candidates.begin(), candidates.end(), is_before))
      candidates.push_back(finding);
  }
  const auto likelier = [](auto* a, auto* b) { return likelihood_rank(*a) < likelihood_rank(*b); };
  if (!candidates.empty())
    order.first = *std::min_element(candidates.begin(), candidates.end(), likelier);
  const JobFinding* start = order.first ? order.first : order.ended_by;
  for (const auto* finding : by_time) {
    const bool is_end = std::count(ends.begin(), ends.end(), finding) > 0;
    if (finding != start && (is_end || is_failure(*finding))) order.later.push_back(finding);
  }
  return order;
}

}  // namespace stepmortem
