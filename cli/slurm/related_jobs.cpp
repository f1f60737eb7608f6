#include "cli/slurm/related_jobs.h"

#include <pwd.h>

#include <algorithm>
#include <utility>

namespace stepmortem {
namespace {

// The nodes are free for the next job only after KillWait and the Epilog.
constexpr std::chrono::minutes kLongestHandover{3};
constexpr std::size_t kMostAwaited = 4;

class RelatedJobs {
 public:
  RelatedJobs(const Config& config, SlurmSources sources, std::optional<std::int64_t> owner)
      : config_(config), sources_(sources), owner_(owner) {}

  std::optional<RelatedJob> find_successor(const SlurmJob& job) const {
    const Duration from = job.preemption->time;
    const Duration to = from + kLongestHandover;
    const auto nodes = "--nodelist=" + job.preemption->nodes;
    const auto others =
        JobInquiry(config_, {nodes},
                   {nodes, "--allusers", "--allocations", "--starttime=" + format_time(from),
                    "--endtime=" + format_time(to)},
                   sources_)
            .finish();
    const SlurmJob* first = nullptr;
    for (const auto& [id, other] : others.by_id) {
      if (id == job.id || !other.has_begun() || other.started() < from || other.started() > to)
        continue;
      if (!first || other.started() < first->started()) first = &other;
    }
    if (!first || !may_show(*first)) return std::nullopt;
    return RelatedJob{first->shown_id(), first->state_name, first->user};
  }

  // Slurm lists what is still wanted, as in "afterok:41(failed),afterany:40_*(unfulfilled)". A "?"
  // in place of the comma means that any one will do.
  std::vector<RelatedJob> find_awaited(std::string dependency) const {
    std::replace(dependency.begin(), dependency.end(), '?', ',');
    auto items = split(dependency, ',');
    sort_by(items, [](std::string_view item) { return !ends_with(item, "(failed)"); });
    std::vector<RelatedJob> awaited;
    for (auto item : items) {
      const auto condition = take_field(item, ':');
      const auto id = item.substr(0, item.find_first_of("+("));  // A "+" is followed by a delay.
      if (!id.empty() && is_alphanumeric(id, "_*") && awaited.size() < kMostAwaited)
        awaited.push_back({std::string(id), "", "", std::string(condition)});
    }
    if (awaited.empty()) return awaited;
    const auto ids =
        transformed(awaited, [](auto& one) { return one.id.substr(0, one.id.find("_*")); });
    const auto others = JobInquiry(config_, join(ids, ","), sources_).finish();
    for (auto& one : awaited) {
      const SlurmJob* other = find_most_telling(others, one.id);
      if (!other || !may_show(*other)) continue;
      one.state = other->state_name;
      one.user = other->user;
      // Of a whole array, the one task is named that has this state.
      if (ends_with(one.id, "_*")) one.id = other->alias;
    }
    return awaited;
  }

 private:
  bool may_show(const SlurmJob& other) const { return !owner_ || other.uid == owner_; }

  // Among an array's tasks, that is one that has failed, or else one that has not ended.
  static const SlurmJob* find_most_telling(const SlurmJobs& jobs, const std::string& id) {
    const auto rank = [](const SlurmJob& one) {
      return std::pair(one.state() == SlurmState::kCompleted, !has_finished(one.state()));
    };
    const SlurmJob* best = nullptr;
    for (const auto& [number, job] : jobs.by_id) {
      const bool is_meant = ends_with(id, "_*")
                                ? starts_with(job.alias, id.substr(0, id.size() - 1))
                                : id == job.alias || id == std::to_string(number);
      if (is_meant && (!best || rank(job) < rank(*best))) best = &job;
    }
    return best;
  }

  const Config& config_;
  SlurmSources sources_;
  std::optional<std::int64_t> owner_;
};

}  // namespace

Particulars find_particulars(const Config& config, const SlurmJob& job, SlurmSources sources,
                             std::optional<std::int64_t> owner) {
  const RelatedJobs related(config, sources, owner);
  Particulars particulars{job};
  const passwd* canceller =
      job.cancelled_by ? getpwuid(static_cast<uid_t>(*job.cancelled_by)) : nullptr;
  if (canceller) particulars.canceller = canceller->pw_name;
  if (job.preemption && !job.preemption->nodes.empty())
    particulars.successor = related.find_successor(job);
  if (!job.has_begun()) particulars.awaited = related.find_awaited(job.dependency);
  return particulars;
}

}  // namespace stepmortem
