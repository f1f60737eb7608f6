#include "cli/summary/cuts.h"

#include "cli/summary/reused_ids.h"

namespace stepmortem {
namespace {

constexpr Duration kRounding = std::chrono::seconds(1);

bool is_cut_of(const RemovalMark& cut, const Summary& summary) {
  const auto began_later = [&](const Step& step) {
    return step.name == kBatchStep && step.restart == 0 &&
           step.started > cut.time + kRounding + summary.clock_skew;
  };
  return (!cut.uid || !summary.uid || cut.uid == summary.uid) &&
         summary.started - cut.time < kLongestPause && !any_of(summary.steps, began_later);
}

}  // namespace

std::string describe_cut(const RemovalMark& cut) {
  return format("{} of its steps {} removed from {} for {}, last at {}",
                count_of(cut.records, "record"), cut.records == 1 ? "was" : "were",
                cut.node.empty() ? "the archive" : "the spool of " + cut.node, name_of(cut.by),
                format_time(cut.time));
}

bool may_be_cut_of(const RemovalMark& cut, const std::optional<event::JobState>& reported) {
  return !reported || reported->restarts > 0 ||
         std::chrono::seconds(reported->submit_seconds.value_or(0)) <= cut.time + kRounding;
}

void note_cuts(const CollectedJob& collected, Summary& summary, Decision& decision) {
  bool lacks_trouble = false;
  for (const auto& [node, cut] : collected.cuts) {
    if (!is_cut_of(cut, summary) || (!summary.later_job && !may_be_cut_of(cut, collected.slurm)))
      continue;
    summary.cuts.insert(node);
    summary.notes.push_back(format("The job was cut: {}.", describe_cut(cut)));
    lacks_trouble |= cut.had_trouble;
  }
  if (lacks_trouble && !decision.is_final) decision.withhold_blame(Caveat::kStepsRemoved);
}

}  // namespace stepmortem
