#include "cli/input/job_search.h"

#include <pwd.h>

#include <algorithm>

#include "cli/input/archive_reader.h"
#include "cli/input/job_source.h"
#include "cli/input/slurm_time.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  for (const auto item : split(list, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

Result<void> parse_time_option(const std::string& text, std::optional<Duration>& time) {
  if (text.empty()) return {};
  const auto parsed = parse_slurm_time(text);
  if (!parsed) return parsed.error();
  time = *parsed;
  return {};
}

class Search {
 public:
  Search(const Config& config, const JobFilter& filter,
         const std::function<void(const Summary&)>& take)
      : config_(config), filter_(filter), take_(take) {}

  bool run() {
    const auto spooled = list_spooled_jobs(config_);
    if (!spooled) fail(spooled.error());
    for (const auto job : spooled.value_or({})) unread_.insert(job);
    if (!config_.archive_dir.empty()) search_archive();
    while (!unread_.empty()) {
      begin(*unread_.begin());
      finish();
    }
    return whole_;
  }

 private:
  void fail(const Error& error) {
    complain(error.message);
    whole_ = false;
  }

  void search_archive() {
    // The index knows when a job ended, which may be long after the span in which it ran.
    const ArchiveQuery query{
        std::nullopt,
        filter_.start.value_or(filter_.end.value_or(wall_time()) - kDefaultSearchSpan),
        std::min(wall_time(), filter_.end.value_or(wall_time()) + kDefaultSearchSpan) +
            std::chrono::hours(24),
        filter_.with_clean, unread_};
    const LineSink sink{
        [&](std::string_view line, const std::string& source) { collector_->add(line, source); },
        [&](std::string note) { collector_->note(std::move(note)); }};
    const auto on_job = [&](std::uint32_t job) {
      finish();
      begin(job);
    };
    if (const auto read = read_archive(config_, query, on_job, sink); !read) fail(read.error());
    finish();
  }

  void begin(std::uint32_t job) {
    collector_.emplace();
    if (unread_.erase(job) == 0) return;
    const auto events = read_from_spool(config_, job);
    if (!events) return fail(events.error());
    for (const auto& event : events->list) collector_->add(to_line(event.json), config_.spool_dir);
  }

  void finish() {
    if (!collector_) return;
    CollectedJob collected = collector_->finish();
    collector_.reset();
    for (const auto& note : collected.notes) complain(note);
    for (const auto& summary : summarize(std::move(collected), config_.clock_skew)) {
      if (filter_.accepts(summary)) take_(summary);
    }
  }

  const Config& config_;
  const JobFilter& filter_;
  const std::function<void(const Summary&)>& take_;
  std::set<std::uint32_t> unread_;  // In the spool.
  std::optional<Collector> collector_;
  bool whole_ = true;
};

}  // namespace

Result<JobFilter> JobFilter::parse(const FilterOptions& options) {
  JobFilter filter;
  if (auto parsed = parse_time_option(options.start, filter.start); !parsed) return parsed.error();
  if (auto parsed = parse_time_option(options.end, filter.end); !parsed) return parsed.error();
  for (const auto& user : items_of(options.users)) {
    const passwd* entry = getpwnam(user.c_str());
    const auto uid = entry ? entry->pw_uid : parse_integer<std::int64_t>(user);
    // A job's environment gives its user's name, so the name counts only where there is no uid.
    if (uid) filter.uids_.insert(*uid);
    if (!uid) filter.users_.insert(user);
  }
  filter.nodes_ = expand_hostlist(options.nodes);
  if (filter.nodes_.empty() && !options.nodes.empty()) {
    return Error{format("'{}' is not a list of nodes, such as cn[1-4,7]", options.nodes)};
  }
  for (const auto& blame : items_of(options.blames)) {
    if (!parse_blame(blame)) {
      return Error{format(
          "'{}' is not a blame: node, fabric, peer, storage, slurm, application, none or unknown",
          blame)};
    }
    filter.blames_.emplace(name_of(*parse_blame(blame)));
  }
  filter.kinds_ = items_of(options.kinds);
  filter.with_clean = options.all || filter.blames_.count("none") > 0;
  return filter;
}

bool JobFilter::accepts(const Summary& summary) const {
  const auto is_wanted_node = [&](const std::string& node) { return nodes_.count(node) > 0; };
  const auto is_wanted_kind = [&](const Finding& finding) {
    return std::any_of(kinds_.begin(), kinds_.end(), [&](const std::string& kind) {
      return finding.kind == kind || starts_with(finding.kind, kind + ".");
    });
  };
  return (with_clean || !kinds_.empty() || summary.verdict.blame != Blame::kNone) &&
         (!start || summary.last_seen >= *start || summary.state == StepState::kRunning) &&
         (!end || summary.started <= *end) &&
         ((users_.empty() && uids_.empty()) ||
          users_.count(summary.user) + uids_.count(summary.uid.value_or(-1)) > 0) &&
         (nodes_.empty() ||
          std::any_of(summary.nodes.begin(), summary.nodes.end(), is_wanted_node)) &&
         (blames_.empty() || blames_.count(std::string(name_of(summary.verdict.blame))) > 0) &&
         (kinds_.empty() ||
          std::any_of(summary.findings.begin(), summary.findings.end(), is_wanted_kind));
}

bool search_jobs(const Config& config, const JobFilter& filter,
                 const std::function<void(const Summary&)>& take) {
  return Search(config, filter, take).run();
}

}  // namespace stepmortem
