#include "cli/summary/reused_ids.h"

#include <set>

#include "cli/findings/job_end.h"
#include "common/base/hostlist.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A step starts on all its nodes within this time, whatever their clocks say.
constexpr Duration kLongestLaunch = 10min;

std::optional<std::int64_t> start_told_in(const NodeStep& part) {
  const auto* answer = best_answer(part);
  return answer && !was_requeued(**answer, *part.restart) ? (*answer)->start_seconds : std::nullopt;
}

// What is known of one job so far, from the parts that say which run they belong to.
class JobSoFar {
 public:
  bool is_over_before(const NodeStep& part) const {
    if (!last_seen_ || part.started <= *last_seen_) return false;
    const auto uid = part.uid();
    if ((uid && uid_ && uid != uid_) || part.started - *last_seen_ > kLongestPause) return true;
    if (!part.restart || *part.restart > restart_) return false;
    if (*part.restart < restart_ || on_nodes_.count({part.node, part.step}) > 0) return !part.clean;
    // A run has one script, and by the controller's clock one start.
    const auto start = start_told_in(part);
    if ((part.step == "batch" && batch_ended_) || (start && start_ && start != start_)) return true;
    return part.started - *last_seen_ > kLongestLaunch && (batch_ended_ || repeats_a_step(part));
  }

  void add(const NodeStep& part) {
    if (!uid_) uid_ = part.uid();
    if (!part.restart) return;
    if (*part.restart > restart_) *this = JobSoFar(uid_, *part.restart);
    // A part whose plugin's file is lost has only a start.
    last_seen_ = std::max({last_seen(), part.started, part.last_seen});
    on_nodes_.emplace(part.node, part.step);
    steps_.insert(part.step);
    if (!start_) start_ = start_told_in(part);
    batch_ended_ = batch_ended_ || (part.step == "batch" && part.end);
  }

  JobSoFar() = default;
  Duration last_seen() const { return last_seen_.value_or(Duration()); }

 private:
  JobSoFar(std::optional<std::int64_t> uid, int restart) : uid_(uid), restart_(restart) {}

  // A step's number only rises within a run, and the batch step comes first.
  bool repeats_a_step(const NodeStep& part) const {
    if (!part.clean) return part.step == "batch" || steps_.count(part.step) > 0;
    const std::string& names = part.clean->steps;
    return any_of(steps_, [&](const std::string& step) {
      return hostlist_contains(names, step).value_or(false);
    });
  }

  std::optional<std::int64_t> uid_;
  int restart_ = 0;
  std::optional<std::int64_t> start_;
  std::optional<Duration> last_seen_;
  std::set<std::pair<std::string, std::string>> on_nodes_;
  std::set<std::string> steps_;
  bool batch_ended_ = false;
};

}  // namespace

std::vector<std::vector<NodeStep>> tell_jobs_apart(std::vector<NodeStep> parts) {
  sort_by(parts, [](const NodeStep& one) {
    return std::pair(one.started, parse_integer<std::uint32_t>(one.step));
  });
  std::vector<std::vector<NodeStep>> jobs;
  JobSoFar job;
  auto first = parts.begin();
  for (auto next = first; next != parts.end(); ++next) {
    if (job.is_over_before(*next)) {
      // The new job's extern steps came just before, and could not say whose they were.
      auto boundary = next;
      while (!boundary[-1].restart && boundary[-1].started > job.last_seen()) --boundary;
      jobs.emplace_back(std::make_move_iterator(first), std::make_move_iterator(boundary));
      first = boundary;
      job = {};
    }
    job.add(*next);
  }
  parts.erase(parts.begin(), first);
  if (!parts.empty()) jobs.push_back(std::move(parts));
  return jobs;
}

}  // namespace stepmortem
