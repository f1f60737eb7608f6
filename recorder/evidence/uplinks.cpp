#include "recorder/evidence/uplinks.h"

#include "common/base/hostlist.h"
#include "common/fabric/probe.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSurveyInterval = 15s;
constexpr int kSurveysInABurst = 8;

bool crosses_the_fabric(WatchedStep& step) {
  const Config& config = step.config();
  return sends_datagrams(config) && config.switch_queries &&
         (step.facts().node_count > 1 || count_hosts(step.facts().job_nodes) > 1);
}

// A script's mpirun may start no step on the other nodes, so the batch host reads for them all.
std::string readers_of(WatchedStep& step) {
  return step.id().step == kBatchStep ? "" : step.facts().step_nodes;
}

template <typename Then>
void submit_survey(const StepPointer& step, const Then& then) {
  step->job->last_uplink_reading = {readers_of(*step), wall_time()};
  const auto survey = [step, nodes = readers_of(*step)] {
    ExtraQueries queries;
    queries.uplinks = {expand_hostlist(nodes)};
    queries.uplinks->step_nodes.insert(step->config().node);
    return take_snapshot(step->config(), queries).leaves;
  };
  const Duration timeout = step->config().probe_timeout + kSubnetProbeTimeout + 5s;
  step->submit(question("uplinks", timeout, as_root<std::vector<Leaf>>(survey), then));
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

}  // namespace

bool UplinkSurveys::Allowance::take(bool spares_half) {
  const Duration after = std::max(spent_until_, uptime()) + kSurveyInterval;
  if (after > uptime() + kSurveyInterval * kSurveysInABurst / (spares_half ? 2 : 1)) return false;
  spent_until_ = after;
  return true;
}

void UplinkSurveys::take_baseline(const StepPointer& step) {
  if (!crosses_the_fabric(*step) || step->id().step == kExternStep) return;
  // What the job's previous step has just read serves this one too.
  const UplinkReading& last = step->job->last_uplink_reading;
  if (last.nodes == readers_of(*step) && last.begun > wall_time() - kSurveyInterval) {
    step->uplinks_baseline = last;
  } else if (routine_.take(false)) {
    submit_survey(step,
                  [step](const auto& /*leaves*/) { step->uplinks_baseline.ended = wall_time(); });
  }
}

void UplinkSurveys::record(const StepPointer& step) {
  if (step->end_seen_late || !crosses_the_fabric(*step)) return;
  // The extern step stands in only where the job's ranks were started without Slurm.
  if (step->id().step == kExternStep && step->job->last_uplink_reading.begun) return;
  // A step that ended well here may have failed on another node, but hardly within a second.
  const bool was_short = wall_time() - step->facts().started < 1s;
  if (!(step->failed && after_failure_.take(false)) && !routine_.take(was_short)) return;
  submit_survey(step, [step](Result<std::vector<Leaf>> leaves) {
    if (!leaves || leaves->empty()) return;
    for (auto& leaf : *leaves) {
      for (auto& cable : leaf.bad_cables) place_in_step(*step, cable);
    }
    step->write(event::Cables{std::move(*leaves)});
  });
}

}  // namespace stepmortem
