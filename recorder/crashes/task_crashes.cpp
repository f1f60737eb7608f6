#include "recorder/crashes/task_crashes.h"

#include <algorithm>
#include <climits>
#include <csignal>

#include "common/base/exit_status.h"
#include "common/events/recorder_socket.h"
#include "common/symbols/folding.h"
#include "recorder/crashes/unwind_crash.h"
#include "recorder/processes/namespaces.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kUnwindTimeout{10};
// These limits are for each job on a node. The first allows a rank on each CPU of a large node.
constexpr std::size_t kMostCrashes = 1024;
constexpr std::size_t kMostStacks = 32;
constexpr std::size_t kMostNotices = 3;
constexpr std::size_t kMostWaitingBytes = std::size_t{4} << 20;
constexpr std::size_t kLargestStackEvent = std::size_t{512} << 10;
constexpr std::size_t kFramesInNotice = 5;
// In a step of more nodes than this, each node's notice is one line.
constexpr int kMostNodesWithFrames = 16;

event::TaskStack no_stack(std::string why) {
  return {"", {0, "", {}, false, std::move(why)}};
}

// The last answer counts, even if the child then ran out of time. That child has parsed the user's
// files, so the answer's size is checked.
event::TaskStack parse_answer(std::string_view output, const Result<void>& outcome) {
  const auto last = last_answer_in(output);
  if (last.empty() || last.size() > kLargestStackEvent)
    return no_stack(outcome ? "the unwinder gave no answer" : outcome.error().message);
  auto reported = decode_answer<event::TaskStack>(last);
  if (!reported) return no_stack(reported.error().message);
  reported->stack.tid = 0;
  reported->stack.name.clear();
  reported->id.resize(std::min<std::size_t>(reported->id.size(), 8));
  return std::move(*reported);
}

// Either the stack pointer has left the stack, or a recursion has faulted at the edge of a page.
bool has_overflowed(const SignalSample& sample, const Stack& frames) {
  constexpr std::uint64_t kPage = 4096, kRedZone = 136;
  constexpr std::size_t kLeastDepth = 32;
  if (sample.signal != SIGSEGV || sample.code <= 0 || !sample.registers) return false;
  std::set<std::uint64_t> places;
  for (const auto& frame : frames) places.insert(frame.offset);
  const bool recurses = frames.size() >= kLeastDepth && places.size() * 4 <= frames.size();
  return sample.stack.empty() ||
         (recurses && (*sample.registers)[sampled::kStackPointer] % kPage < kRedZone);
}

std::string describe_frame(const Frame& frame) {
  constexpr std::size_t kLongestName = 120;
  if (frame.function.empty()) return location_of(frame);

  return format("{} ({})", shorten_templates(frame.function).substr(0, kLongestName),
                place_of(frame));
}

std::string compose_notice(const event::TaskCrash& crash, const ThreadStack& stack,
                           const std::string& node, bool brief) {
  const auto head =
      format("{}{} (pid {}{}) on {} crashed with {}",
             crash.rank ? format("rank {}, ", *crash.rank) : "", crash.process, crash.pid,
             crash.job_pid ? format(", or {} in its pid namespace", *crash.job_pid) : "", node,
             signal_name(crash.signal));
  const Stack& frames = stack.frames;
  if (frames.empty()) return printable(format("{}; no stack: {}", head, stack.why_cut)) + '\n';
  const std::size_t first = std::max(first_telling_frame(frames), fold_crash(frames));
  if (brief) return printable(format("{} in {}", head, describe_frame(frames[first]))) + '\n';
  std::string text = printable(head) + '\n';
  for (std::size_t index = first; index < std::min(frames.size(), first + kFramesInNotice);
       ++index) {
    text += printable(format("  #{} {}", index, describe_frame(frames[index]))) + '\n';
  }
  return text;
}

}  // namespace

SharedFd TaskCrashes::catch_mounts(const JobProcess& process, const SignalSample& sample) {
  WatchedStep& step = *process.step;
  const bool gets_stack = sample.registers && waiting_bytes_ <= kMostWaitingBytes &&
                          step.job->crashes_recorded < kMostCrashes &&
                          step.facts().mode != event::kModeOff;
  return gets_stack ? catch_mount_namespace(process, table_) : nullptr;
}

void TaskCrashes::record(const StepPointer& step, const JobProcess& process, SignalSample sample,
                         SharedFd mount_namespace) {
  const RecordedStep& facts = step->facts();
  if (facts.mode == event::kModeOff || !facts.uid) return;
  WatchedJob& job = *step->job;
  job.take_note_of(event_of(event::TaskCrash()));  // The step may end before it is written.
  const pid_t task = table_.task_of(process);
  if (process.runs_slurms_code && facts.tasks.count(task) == 0) {
    return step->note(format(
        "A child of slurmstepd that is no task crashed with {}. Under contain_spank, the hooks of "
        "SPANK plugins run in such children.",
        signal_name(sample.signal)));
  }
  if (job.crashes_recorded == kMostCrashes) {
    ++step->crashes_left_out;
    return;
  }
  ++job.crashes_recorded;
  if (facts.mode != event::kModeQuiet)
    (job.batch_step ? job.batch_step : step.get())->send({&kCrashSeenPacket, 1});
  const auto crash = std::make_shared<const Crash>(
      Crash{step, process, std::move(sample), task, std::move(mount_namespace)});
  if (!crash->sample.registers) {
    write(*crash, no_stack("the kernel's buffer was full, or the program is not 64-bit"));
  } else if (waiting_bytes_ > kMostWaitingBytes) {
    write(*crash, no_stack("too many crashes came at once"));
  } else {
    unwind(crash);
  }
}

void TaskCrashes::unwind(const std::shared_ptr<const Crash>& crash) {
  WatchedStep& step = *crash->step;
  ++step.job->stacks_being_unwound;
  waiting_bytes_ += crash->sample.stack.size();
  const auto open = [crash] {
    return open_unwinder(crash->process, crash->sample, crash->mount_namespace);
  };
  const auto walk = [crash](auto& unwinder, const UserFork& fork, const auto& reply) {
    unwind_crash({crash->process, crash->sample, crash->step->stacks}, *unwinder, fork, reply);
  };
  const auto then = [this, crash](const std::string& output, const Result<void>& outcome) {
    --crash->step->job->stacks_being_unwound;
    waiting_bytes_ -= crash->sample.stack.size();
    write(*crash, parse_answer(output, outcome));
  };
  const auto descriptors = [crash] {
    return descriptors_for_unwinding(crash->process, crash->mount_namespace);
  };
  auto work = as_root_then_job_user_with_fork<event::TaskStack>(step.user(), open, walk);
  step.submit({step.user_queue("stacks"), kUnwindTimeout, std::move(work), then, descriptors}, 3);
}

void TaskCrashes::write(const Crash& crash, event::TaskStack stack) {
  WatchedStep& step = *crash.step;
  WatchedJob& job = *step.job;
  const auto overwritten = std::exchange(stack.overwritten, "").substr(0, PATH_MAX);
  const bool is_new = !stack.id.empty() && step.stacks.count(stack.id) == 0;
  if (is_new && job.stacks_stored < kMostStacks) {
    ++job.stacks_stored;
    step.stacks.insert(stack.id);
    step.write(stack);
  } else if (is_new) {
    stack = no_stack("the job had too many different stacks");
  }

  const JobProcess& process = crash.process;
  event::TaskCrash seen{process.pid,
                        crash.sample.tid,
                        crash.task,
                        crash.sample.signal,
                        rank_of(process, crash.task, step.facts()),
                        process.name};
  if (stack.id.empty()) seen.why_no_stack = stack.stack.why_cut;
  seen.stack = stack.id;
  seen.overwritten = overwritten;
  seen.code = crash.sample.code;
  if (process.own_pid != process.pid) seen.job_pid = process.own_pid;
  seen.at = crash.sample.time;
  seen.stack_overflow = has_overflowed(first_delivery(process, crash.sample), stack.stack.frames);
  if (seen.stack_overflow) seen.stack_limit = process.stack_limit;
  step.write(seen);

  if (step.facts().mode == event::kModeQuiet || job.stacks_in_notices.size() == kMostNotices)
    return;
  if (job.stacks_in_notices.insert(stack.id).second) {
    const bool brief = step.facts().node_count > kMostNodesWithFrames;
    job.notices.push_back({&step, compose_notice(seen, stack.stack, step.config().node, brief)});
  }
}

}  // namespace stepmortem
