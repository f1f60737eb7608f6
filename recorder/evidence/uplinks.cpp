#include "recorder/evidence/uplinks.h"

#include "common/base/hostlist.h"
#include "common/fabric/probe.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSurveyInterval = 15s;
constexpr int kSurveysInABurst = 8;
// Each request keeps its step's file open.
constexpr std::size_t kMostRequests = 32;
// Most jobs end this soon after their last step.
constexpr Duration kEndOfScript = 2s;

// A script's mpirun may start no step on the other nodes, so the batch host reads for them all.
std::string readers_of(WatchedStep& step) {
  return step.id().step == kBatchStep ? "" : step.facts().step_nodes;
}

std::vector<Leaf> read_uplinks(const Config& config, const std::set<std::string>& hostlists) {
  LeafSurvey survey;
  for (const auto& hostlist : hostlists)
    survey.nodes_of_steps.emplace_back(expand_hostlist(hostlist)).insert(config.node);
  ExtraQueries queries;
  queries.uplinks = std::move(survey);
  return take_snapshot(config, queries).leaves;
}

void place_in_step(WatchedStep& step, BadCable& cable) {
  const Duration started = step.facts().started;
  const UplinkReading& baseline = step.uplinks_baseline;
  if (cable.since >= std::min(baseline.begun.value_or(started), started)) {
    cable.during_step = true;
  } else if (cable.until <= baseline.ended.value_or(started)) {
    cable.during_step = false;
  }
}

void write_cables(WatchedStep& step, std::vector<Leaf> leaves, bool is_late) {
  if (leaves.empty()) return;
  for (auto& leaf : leaves) {
    // An isolated leaf gets the blame for any exit, but this one may have been cut off afterwards.
    // Its dead cables still count for a job that ran out of retries.
    if (is_late && leaf.state == Uplinks::kAllDown) leaf.state = Uplinks::kUnknown;
    for (auto& cable : leaf.bad_cables) place_in_step(step, cable);
  }
  step.write(event::Cables{std::move(leaves)});
}

}  // namespace

bool needs_uplinks_read(WatchedStep& step) {
  const Config& config = step.config();
  return sends_datagrams(config) && config.switch_queries &&
         (step.facts().node_count > 1 || count_hosts(step.facts().job_nodes) > 1);
}

Duration UplinkSurveys::Allowance::next_at() const {
  return spent_until_ - kSurveyInterval * (kSurveysInABurst - 1);
}

bool UplinkSurveys::Allowance::take() {
  if (uptime() < next_at()) return false;
  spent_until_ = std::max(spent_until_, uptime()) + kSurveyInterval;
  return true;
}

void UplinkSurveys::take_baseline(const StepPointer& step) {
  if (!needs_uplinks_read(*step) || step->id().step == kExternStep) return;
  step->job->uplinks_covered_until = Duration::max();
  advance();
  // What the job's previous step has just read serves this one too.
  const auto last = recent_.find({step->id().job, readers_of(*step)});
  if (last != recent_.end() && last->second > wall_time() - kSurveyInterval) {
    step->uplinks_baseline.begun = last->second;
    return;
  }
  submit({step, Purpose::kBaseline, !routine_.take()});
}

void UplinkSurveys::record(const StepPointer& step) {
  if (step->end_seen_late || !needs_uplinks_read(*step)) return;
  // The extern step stands in where the job has gone on without a step, as with ranks under ssh.
  Duration& covered_until = step->job->uplinks_covered_until;
  if (step->id().step == kExternStep && uptime() < covered_until) return;
  covered_until = uptime() + (step->failed ? kSurveyInterval : kEndOfScript);
  const bool is_allowed = (step->failed && after_failure_.take()) || routine_.take();
  submit({step, Purpose::kEnd, !is_allowed});
}

void UplinkSurveys::advance() {
  if (!requests_.empty() && routine_.take()) serve_requests();
}

std::optional<Duration> UplinkSurveys::wake_at() const {
  return requests_.empty() ? std::nullopt : std::optional(routine_.next_at());
}

void UplinkSurveys::submit(Request request) {
  request.step->begin_work();
  requests_.push_back(std::move(request));
  if (!requests_.back().is_late) serve_requests();
  if (requests_.size() > kMostRequests) drop_a_request();
}

// The job with the most requests gives way, so that it costs no other job its reading. Its oldest
// one goes, because a job's last steps are the likeliest to have failed.
void UplinkSurveys::drop_a_request() {
  std::map<std::uint32_t, int> counts;
  for (const Request& request : requests_) ++counts[request.step->id().job];
  const auto dropped =
      std::max_element(requests_.begin(), requests_.end(), [&](auto& left, auto& right) {
        return counts[left.step->id().job] < counts[right.step->id().job];
      });
  dropped->step->end_work();
  requests_.erase(dropped);
}

void UplinkSurveys::serve_requests() {
  if (requests_.empty()) return;
  const Duration now = wall_time();
  erase_if(recent_, [&](const auto& entry) { return entry.second <= now - kSurveyInterval; });
  std::set<std::string> hostlists;
  for (const Request& request : requests_) {
    const std::string readers = readers_of(*request.step);
    hostlists.insert(readers);
    recent_[{request.step->id().job, readers}] = now;
  }
  const Config& config = requests_.front().step->config();
  Helpers& helpers = requests_.front().step->helpers();
  const auto read = [&config, hostlists] { return read_uplinks(config, hostlists); };
  const auto answer = [requests = std::exchange(requests_, {})](Result<std::vector<Leaf>> leaves) {
    for (const auto& [step, purpose, is_late] : requests) {
      // What a late baseline finds may have happened under the step, so it must not count as older.
      if (purpose == Purpose::kBaseline && !is_late) step->uplinks_baseline.ended = wall_time();
      if (purpose == Purpose::kEnd && leaves) write_cables(*step, *leaves, is_late);
      step->end_work();
    }
  };
  const Duration timeout = config.probe_timeout + kSubnetProbeTimeout + 5s;
  helpers.submit(question("uplinks", timeout, as_root<std::vector<Leaf>>(read), answer));
}

}  // namespace stepmortem
