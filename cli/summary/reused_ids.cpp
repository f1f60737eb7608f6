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

std::optional<std::int64_t> start_reported_in(const NodeStep& node_step) {
  const auto* answer = best_answer(node_step);
  return answer && !was_requeued(**answer, *node_step.restart) ? (*answer)->start_seconds
                                                               : std::nullopt;
}

// This holds what is known of one job so far, from the steps that say which run they belong to.
class JobSoFar {
 public:
  bool is_over_before(const NodeStep& node_step) const {
    if (!last_seen_ || node_step.started <= *last_seen_) return false;
    const auto uid = node_step.uid();
    if ((uid && uid_ && uid != uid_) || node_step.started - *last_seen_ > kLongestPause)
      return true;
    if (!node_step.restart || *node_step.restart > restart_) return false;
    if (*node_step.restart < restart_ || on_nodes_.count({node_step.node, node_step.step}) > 0)
      return !node_step.clean;
    // A run has only one script, and the controller gives it only one start time.
    const auto start = start_reported_in(node_step);
    if ((node_step.step == kBatchStep && batch_ended_) || (start && start_ && start != start_))
      return true;
    return node_step.started - *last_seen_ > kLongestLaunch &&
           (batch_ended_ || repeats_a_step(node_step));
  }

  void add(const NodeStep& node_step) {
    if (!uid_) uid_ = node_step.uid();
    if (!node_step.restart) return;
    if (*node_step.restart > restart_) *this = JobSoFar(uid_, *node_step.restart);
    // If the plugin's file is lost, the step has only a start time.
    last_seen_ = std::max({last_seen(), node_step.started, node_step.last_seen});
    on_nodes_.emplace(node_step.node, node_step.step);
    steps_.insert(node_step.step);
    if (!start_) start_ = start_reported_in(node_step);
    batch_ended_ = batch_ended_ || (node_step.step == kBatchStep && node_step.end);
  }

  JobSoFar() = default;
  Duration last_seen() const { return last_seen_.value_or(Duration()); }

 private:
  JobSoFar(std::optional<std::int64_t> uid, int restart) : uid_(uid), restart_(restart) {}

  // Within a run, step numbers only rise and the batch step comes first. So a repeat belongs to
  // another job.
  bool repeats_a_step(const NodeStep& node_step) const {
    if (!node_step.clean) return node_step.step == kBatchStep || steps_.count(node_step.step) > 0;
    const std::string& names = node_step.clean->steps;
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

std::vector<std::vector<NodeStep>> split_by_job(std::vector<NodeStep> node_steps) {
  sort_by(node_steps, [](const NodeStep& one) {
    return std::pair(one.started, parse_integer<std::uint32_t>(one.step));
  });
  std::vector<std::vector<NodeStep>> jobs;
  JobSoFar job;
  auto first = node_steps.begin();
  for (auto next = first; next != node_steps.end(); ++next) {
    if (job.is_over_before(*next)) {
      // The new job's extern steps started just before. They have no restart count, so they did not
      // show the change of job themselves.
      auto boundary = next;
      while (!boundary[-1].restart && boundary[-1].started > job.last_seen()) --boundary;
      jobs.emplace_back(std::make_move_iterator(first), std::make_move_iterator(boundary));
      first = boundary;
      job = {};
    }
    job.add(*next);
  }
  node_steps.erase(node_steps.begin(), first);
  if (!node_steps.empty()) jobs.push_back(std::move(node_steps));
  return jobs;
}

}  // namespace stepmortem
