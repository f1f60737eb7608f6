#include "recorder/hangs/final_samples.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestWaitForTraps = 2s;
constexpr std::size_t kMostFinalSamplesOfAJob = 64;

// In a mass cancel, a node samples this many short jobs at once, and then one in each period.
constexpr int kShortJobsAtOnce = 8;
constexpr Duration kShortJobPeriod = 10s;
constexpr Duration kLongJob = 5min;

bool is_main(const SampledProcess& process) {
  return process.role == ProcessRole::kMain;
}

void record_stacks(WatchedStep& step, const Result<event::NodeStacks>& node) {
  if (!node)
    return step.note(
        format("The stacks at the step's end could not be taken: {}.", node.error().message));
  const auto is_own = [](auto& group) { return group.role != event::ThreadRole::kOther; };
  if (!any_of(node->seen.groups, is_own)) return;
  for (const auto& stack : node->stacks) {
    if (step.stacks.insert(stack.id).second) step.write(stack);
  }
  step.write(node->seen);
  for (const auto& note : node->notes) step.note(note);
}

void submit_final_sample(const FinalSample& sample) {
  const auto take = [request = sample.request] { return take_stack_sample(*request).stacks; };
  const auto record = [step = sample.step](const std::string& output, const Result<void>& outcome) {
    // A child that has answered may still hang while it lets go of a container's mounts.
    const auto last = last_answer_in(output);
    record_stacks(
        *step, last.empty() && !outcome ? outcome.error() : decode_answer<event::NodeStacks>(last));
  };
  const auto queue = sample.step->user_queue("final samples");
  sample.step->submit(
      sampling_task(queue, sample.request, as_root<event::NodeStacks>(take), record), 2);
}

}  // namespace

bool FinalSamples::take_room(WatchedJob& job, Duration step_age) {
  if (job.final_samples == kMostFinalSamplesOfAJob) return false;
  if (job.final_samples == 0 && step_age < kLongJob) {
    const Duration booked_until = std::max(booked_until_, clocks_.uptime()) + kShortJobPeriod;
    if (booked_until > clocks_.uptime() + kShortJobsAtOnce * kShortJobPeriod) return false;
    booked_until_ = booked_until;
  }
  ++job.final_samples;
  return true;
}

bool FinalSamples::add(FinalSample sample, Duration step_age) {
  const auto can_be_seen = [](const SampledProcess& process) {
    return is_main(process) && (!process.has_exited || !process.trapped.empty());
  };
  if (!any_of(sample.request->processes, can_be_seen)) return false;
  if (!take_room(*sample.step->job, step_age)) {
    sample.step->note("No stacks were taken at the step's end, as too many ended at once.");
    return false;
  }
  // The step may end before that event is written.
  sample.step->job->take_note_of(event_of(event::StepStacks()));
  sample.latest_at = clocks_.uptime() + kLongestWaitForTraps;
  sample.step->begin_work();
  waiting_.push_back(std::move(sample));
  return true;
}

bool FinalSamples::is_ready(FinalSample& sample) const {
  bool awaits_a_trap = false;
  for (auto& process : sample.request->processes) {
    const pid_t pid = process.known.pid;
    SignalTraps::Traps& traps = sample.traps[pid];
    process.trapped.merge(SignalTraps::take(traps, tracepoints_));
    awaits_a_trap |= is_main(process) && traps[pid] && process.trapped.count(pid) == 0;
  }
  return !awaits_a_trap || clocks_.uptime() >= sample.latest_at;
}

void FinalSamples::advance() {
  waiting_.remove_if([&](FinalSample& sample) {
    if (!is_ready(sample)) return false;
    submit_final_sample(sample);
    sample.step->end_work();
    return true;
  });
}

void FinalSamples::add_waits(Waiting& waiting) const {
  for (const auto& sample : waiting_) waiting.until(sample.latest_at);
}

}  // namespace stepmortem
