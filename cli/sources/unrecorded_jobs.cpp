#include "cli/sources/unrecorded_jobs.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "cli/summary/owner_view.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

// A node that saw trouble ships its events within a few seconds of the job's end.
constexpr std::chrono::seconds kTimeToArchiveTrouble{10};
constexpr std::chrono::seconds kTimeForNodeStates{3};

// Slurm's word alone gives the blame if it lost a node under the job, or if the Prolog failed. That
// a node went down at about the end of any other job may be chance.
std::optional<Summary> summarize_lost_node(const Config& config, const SlurmJob& job,
                                           bool hides_other_users) {
  if (job.nodes.empty() || !has(std::array{SlurmState::kNodeFail, SlurmState::kCancelled,
                                           SlurmState::kRequeued, SlurmState::kCompleting},
                                job.state()))
    return std::nullopt;
  CollectedJob collected;
  collected.jobs = {job.id};
  collected.slurm = job;
  collected.slurm->nodes_out =
      ask_for_nodes_out(config, job.nodes, Deadline::after(kTimeForNodeStates));
  if (hides_other_users) collected.slurm = without_other_users(*collected.slurm);
  auto summaries = summarize(std::move(collected), {config.clock_skew});
  if (summaries.empty() || (job.state() == SlurmState::kCancelled &&
                            summaries.back().verdict.kind != kind::kLaunchFailed))
    return std::nullopt;
  return std::move(summaries.back());
}

}  // namespace

UnrecordedJobs::UnrecordedJobs(const Config& config, std::string ids, SlurmJobs& slurm,
                               bool is_query_server)
    : config_(config),
      ids_(std::move(ids)),
      slurm_(slurm),
      is_query_server_(is_query_server),
      reader_(config, slurm.answered) {}

Summary UnrecordedJobs::summarize(const SlurmJob& job, const std::string& step,
                                  const MissingRecord& missing) {
  const UnrecordedView view = view_of(job, step, missing);
  auto lost = slurm_.answered.controller || job.state() == SlurmState::kNodeFail
                  ? summarize_lost_node(config_, job, is_query_server_)
                  : std::nullopt;
  if (lost) {
    lost->user = job.user;
    lost->alias = job.alias;
    if (view.is_for_owner) adapt_to_owner(*lost);
    return std::move(*lost);
  }
  Summary summary = summarize_from_slurm(job, read_output_of(job), view);
  auto& notes = summary.notes;
  if (summary.verdict.blame == Blame::kNone) {
    if (job.has_begun())
      notes.emplace_back("It has no record, as a job that ends well on one node is not archived.");
    return summary;
  }
  notes.insert(notes.begin(), kNoNodeWasWatching);
  if (!view.is_for_owner) {
    notes.insert(notes.end(), missing.notes.begin(), missing.notes.end());
  } else if (!missing.is_certain) {
    notes.emplace_back("Records are for root and AdminGroup, so your admins may know more.");
  }
  if (!step.empty() && job.steps.empty())
    notes.push_back(format("Slurm says nothing of step {}, so this is about the whole job.", step));
  return summary;
}

Summary UnrecordedJobs::summarize_briefly(const SlurmJob& job, const MissingRecord& missing) const {
  return summarize_from_slurm(job, {}, view_of(job, "", missing));
}

ReadOutput UnrecordedJobs::read_output_of(const SlurmJob& job) {
  if (is_query_server_) return {};
  if (!std::exchange(has_asked_for_patterns_, true) && config_.job_output)
    add_output_patterns(config_, ids_, slurm_);
  // All components of a heterogeneous job write to the file of the first, which has the lowest id.
  return reader_.read(job.is_component() ? slurm_.by_id.begin()->second : job);
}

UnrecordedView UnrecordedJobs::view_of(const SlurmJob& job, const std::string& step,
                                       const MissingRecord& missing) const {
  const Duration now = wall_time();
  const Duration age = now - job.ended_or(now);
  const bool is_for_owner = is_query_server_ || (geteuid() != 0 && job.uid == geteuid());
  // The query server looks only among the jobs of the user who asks.
  const bool was_looked_for = missing.is_certain && (is_for_owner || !missing.is_among_own_jobs);
  return {job.steps.empty() ? "" : step, is_for_owner,
          was_looked_for && step.empty() && !config_.archive_dir.empty() &&
              age > kTimeToArchiveTrouble && age < config_.archive_max_age,
          now};
}

}  // namespace stepmortem
