#include "recorder/evidence/uplinks.h"

#include "common/base/hostlist.h"
#include "common/fabric/probe.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSurveyInterval = 15s;
constexpr int kSurveysInABurst = 8;
// Each request keeps its step's file open. A job's last steps are the likeliest to have failed, so
// the oldest request gives way.
constexpr std::size_t kMostRequests = 32;

bool crosses_the_fabric(WatchedStep& step) {
  const Config& config = step.config();
  return sends_datagrams(config) && config.switch_queries &&
         (step.facts().node_count > 1 || count_hosts(step.facts().job_nodes) > 1);
}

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

void write_cables(WatchedStep& step, std::vector<Leaf> leaves) {
  if (leaves.empty()) return;
  for (auto& leaf : leaves) {
    for (auto& cable : leaf.bad_cables) place_in_step(step, cable);
  }
  step.write(event::Cables{std::move(leaves)});
}

}  // namespace

Duration UplinkSurveys::Allowance::next_at() const {
  return spent_until_ - kSurveyInterval * (kSurveysInABurst - 1);
}

bool UplinkSurveys::Allowance::take() {
  if (uptime() < next_at()) return false;
  spent_until_ = std::max(spent_until_, uptime()) + kSurveyInterval;
  return true;
}

void UplinkSurveys::take_baseline(const StepPointer& step) {
  if (!crosses_the_fabric(*step) || step->id().step == kExternStep) return;
  advance();
  // What the job's previous step has just read serves this one too.
  const auto last = recent_.find({step->id().job, readers_of(*step)});
  if (last != recent_.end() && last->second > wall_time() - kSurveyInterval) {
    step->uplinks_baseline.begun = last->second;
    return;
  }
  // What a late reading finds may have happened under the step, so it must not count as older.
  const bool is_in_time = routine_.take();
  enqueue(step, is_in_time ? Purpose::kBaseline : Purpose::kLateBaseline);
  if (is_in_time) serve_requests();
}

void UplinkSurveys::record(const StepPointer& step) {
  if (step->end_seen_late || !crosses_the_fabric(*step)) return;
  // The extern step stands in only where the job's ranks were started without Slurm.
  if (step->id().step == kExternStep && step->job->has_asked_for_uplinks) return;
  enqueue(step, Purpose::kEnd);
  if ((step->failed && after_failure_.take()) || routine_.take()) serve_requests();
}

void UplinkSurveys::advance() {
  if (!requests_.empty() && routine_.take()) serve_requests();
}

std::optional<Duration> UplinkSurveys::wake_at() const {
  return requests_.empty() ? std::nullopt : std::optional(routine_.next_at());
}

void UplinkSurveys::enqueue(const StepPointer& step, Purpose purpose) {
  step->job->has_asked_for_uplinks = true;
  step->begin_work();
  requests_.push_back({step, purpose});
  if (requests_.size() <= kMostRequests) return;
  requests_.front().step->end_work();
  requests_.pop_front();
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
    for (const auto& [step, purpose] : requests) {
      if (purpose == Purpose::kBaseline) step->uplinks_baseline.ended = wall_time();
      if (purpose == Purpose::kEnd && leaves) write_cables(*step, *leaves);
      step->end_work();
    }
  };
  const Duration timeout = config.probe_timeout + kSubnetProbeTimeout + 5s;
  helpers.submit(question("uplinks", timeout, as_root<std::vector<Leaf>>(read), answer));
}

}  // namespace stepmortem
