#include "cli/sources/job_search.h"

#include <algorithm>

#include "cli/slurm/job_state.h"
#include "cli/sources/archive_reader.h"
#include "cli/sources/job_source.h"
#include "cli/sources/spool_search.h"
#include "cli/summary/owner_view.h"
#include "common/base/console.h"
#include "common/events/archive_layout.h"
#include "common/events/job_query.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeForSlurm{6};

class Search {
 public:
  Search(const Config& config, const JobFilter& filter,
         const std::function<void(const Summary&)>& take)
      : config_(config), filter_(filter), take_(take) {}

  Result<void> run_on_array(std::uint32_t array) {
    unread_ = spooled_ = find_array_in_spool(config_, array);
    ArchiveQuery query{std::nullopt, {}, {}, true, unread_};
    query.array = array;
    return read(query);
  }

  Result<void> run() {
    const auto spooled = list_spooled_jobs(config_);
    if (!spooled) fail(spooled.error());
    for (const auto job : spooled.value_or({})) spooled_.insert(spooled_.end(), job);
    unread_ = filter_.start ? jobs_active_since(config_, spooled_, *filter_.start) : spooled_;
    const Duration start =
        filter_.start.value_or(filter_.end.value_or(wall_time()) - kDefaultSearchSpan);
    // A job whose only node died has no record, and for others only Slurm knows that a node died.
    lost_ = ask_for_jobs_of_lost_nodes(config_, start, Deadline::after(kTimeForSlurm));
    for (const auto& [job, reported] : lost_) unread_.insert(job);
    // The index lists a job under the time it ended, which may be long after the span that was
    // asked for.
    return read({std::nullopt, start,
                 filter_.end ? *filter_.end + kDefaultSearchSpan : archived::kEndOfTime,
                 filter_.with_clean, unread_, spooled_});
  }

 private:
  void fail(const Error& error) {
    complain(error.message);
    whole_ = error;
  }

  Result<void> read(ArchiveQuery query) {
    query.owner = filter_.owner;
    if (!config_.archive_dir.empty()) search_archive(query);
    while (!unread_.empty()) {
      begin(*unread_.begin());
      finish();
    }
    return whole_;
  }

  void search_archive(const ArchiveQuery& query) {
    const LineSink sink{[&](std::string_view line, const LineSource& source) { add(line, source); },
                        [&](std::string note) { collector_->note(std::move(note)); }};
    const auto on_job = [&](std::uint32_t job) {
      finish();
      begin(job);
    };
    if (const auto read = read_archive(config_, query, on_job, sink); !read) fail(read.error());
    finish();
  }

  void add(std::string_view line, const LineSource& source) {
    if (filter_.owner) return collector_->add(without_other_users(config_, line), source);
    collector_->add(line, source);
  }

  void begin(std::uint32_t job) {
    collector_.emplace();
    unread_.erase(job);
    if (const auto lost = lost_.find(job); lost != lost_.end())
      add(to_line(readers_event(config_, job, lost->second).json), {"Slurm's answer"});
    if (spooled_.count(job) == 0) return;
    const auto events = read_from_spool(config_, job);
    if (!events) return fail(events.error());
    for (const auto& event : events->list) add(to_line(event.json), {config_.spool_dir});
  }

  void finish() {
    if (!collector_) return;
    CollectedJob collected = collector_->finish();
    collector_.reset();
    for (const auto& note : collected.notes) complain(note);
    if (filter_.owner) keep_owners_steps(collected, *filter_.owner);
    if (!config_.archive_dir.empty()) collected.archive_read_at = wall_time();
    for (auto& summary : summarize(std::move(collected), {config_.clock_skew})) {
      if (filter_.owner) adapt_to_owner(summary);
      if (filter_.accepts(summary)) take_(summary);
    }
  }

  const Config& config_;
  const JobFilter& filter_;
  const std::function<void(const Summary&)>& take_;
  std::set<std::uint32_t> spooled_;
  std::set<std::uint32_t> unread_;  // Jobs in the spool or on lost nodes that are still to be read.
  std::map<std::uint32_t, event::JobState> lost_;
  std::optional<Collector> collector_;
  Result<void> whole_;
};

}  // namespace

Result<void> search_array(const Config& config, std::uint32_t array,
                          std::optional<std::int64_t> owner,
                          const std::function<void(const Summary&)>& take) {
  JobFilter all;
  all.with_clean = true;
  all.owner = owner;
  const std::function<void(const Summary&)> take_task = [&](const Summary& summary) {
    if (summary.array_job == array) take(summary);
  };
  return Search(config, all, take_task).run_on_array(array);
}

Result<void> search_jobs(const Config& config, const JobFilter& filter,
                         const std::function<void(const Summary&)>& take) {
  return Search(config, filter, take).run();
}

}  // namespace stepmortem
