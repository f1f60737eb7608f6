#include "recorder/hangs/hang_watcher.h"

#include <sys/socket.h>

#include <csignal>

#include "recorder/processes/namespaces.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Routine samples come ever more rarely as a step ages, and take turns on the node.
constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 2min;
constexpr Duration kPauseBetweenSamples = 200ms;
// A process or thread that ends sooner costs no trap.
constexpr Duration kShortestWaitForTrap = 200ms;
constexpr Duration kLongestWaitForTrap = 5s;

constexpr Duration kPauseBeforeFinalSample = 300ms;
// A launcher may kill its ranks just before Slurm's own signal reaches their node.
constexpr Duration kExitedKept = 5s;
constexpr std::size_t kMostExited = 1024;
constexpr std::size_t kMostNamespacesCaught = 256;
// A SIGTERM may have been a warning (--signal), so a later one counts anew. The SIGKILL after
// KillWait would find only the program's shutdown.
constexpr Duration kSameSigterm = 10s;
constexpr Duration kLongestKillWait = 10min;
constexpr unsigned kMostFinalSamplesOfAStep = 3;

struct RoutineAnswer {
  std::string history;  // An encoded SampleHistory.
  std::set<long> too_busy_for_traps;

  template <typename Key>
  void keys(Key& key) {
    key("history", history);
    key("too_busy", too_busy_for_traps);
  }
};

bool is_job_process(const JobProcess& process) {
  return process.task != 0 && !process.runs_slurms_code;
}

bool allows_stacks(WatchedStep& step) {
  return step.facts().uid && step.facts().mode != event::kModeOff;
}

void send_in_packets(int client, std::string_view text) {
  while (!text.empty()) {
    pollfd writable{client, POLLOUT, 0};
    poll(&writable, 1, Deadline::after(1s).poll_timeout());
    const auto packet = text.substr(0, kMaxRecorderMessage);
    if (send(client, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0) return;
    text.remove_prefix(packet.size());
  }
}

}  // namespace

void refuse_stacks(const UniqueFd& client, std::string why) {
  const auto packet = encode_answer<event::NodeStacks>(Error{std::move(why)});
  send(client.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void HangWatcher::follow(const StepPointer& step) {
  if (step->id().step == kExternStep) return;  // It has no task of the job's.

  // A step may be older than the recorder.
  const Duration started = step->facts().started;
  const Duration age = started == Duration() ? Duration() : clocks_.wall_time() - started;
  steps_[step.get()] = {step, clocks_.uptime() - std::max(age, Duration()),
                        clocks_.uptime() + kShortestInterval};
}

void HangWatcher::forget(const WatchedStep& step) {
  const auto followed = steps_.find(&step);
  if (followed == steps_.end()) return;
  // When a cancel reaches mpirun's node first, mpirun ends its ranks, and Slurm finds nothing left
  // to signal on the other nodes.
  const auto killed_at = followed->second.rank_killed_at;
  if (killed_at && clocks_.wall_time() - *killed_at <= kExitedKept && !followed->second.ending &&
      !followed->second.last_final_sample) {
    followed->second.ending = Ending{*killed_at, clocks_.uptime(), true};
  }
  if (followed->second.ending) prepare_final_sample(followed->second);
  for (const auto& [pid, process] : table_.all()) {
    if (process.step == &step) traps_.forget(pid);
  }
  steps_.erase(followed);
}

SampledProcess HangWatcher::describe(const JobProcess& process, const Followed& followed) {
  return {process, followed.step->id().step, clocks_.uptime() - followed.since,
          rank_of(process, table_.task_of(process), followed.step->facts())};
}

std::vector<SampledProcess> HangWatcher::processes_of(const Followed& followed) {
  std::vector<SampledProcess> processes;
  for (const auto& [pid, process] : table_.all()) {
    if (process.step == followed.step.get() && is_job_process(process))
      processes.push_back(describe(process, followed));
  }
  sort_by(processes, [](auto& process) { return std::pair(process.rank, process.known.pid); });
  return processes;
}

std::shared_ptr<SampleRequest> HangWatcher::request_for(SampleKind kind, Followed& followed) const {
  SampleRequest request{kind, clocks_, tracepoints_, followed.step->user(), clocks_.wall_time()};
  request.encoded_histories = {followed.history->latest};
  return std::make_shared<SampleRequest>(std::move(request));
}

void HangWatcher::take_exit(const JobProcess& process) {
  auto trapped = traps_.take(process.pid, tracepoints_);
  traps_.forget(process.pid);
  const auto found = steps_.find(process.step);
  if (found == steps_.end() || !is_job_process(process)) return;
  Followed& followed = found->second;
  // When a process exits, the kernel kills its other threads, and that is no end from outside.
  const bool was_killed = trapped.count(process.pid) > 0;
  // A rank's own children have its rank too, and it may kill them as it likes.
  const JobProcess* parent = table_.find(process.parent);
  const bool is_mpi_rank = process.mpi_rank && parent && parent->mpi_rank != process.mpi_rank;
  // A rank may give up by itself when the kill takes its peers. It must then count as missing.
  const bool is_in_the_kill = was_killed || followed.ending;
  if (!is_in_the_kill && !is_mpi_rank && process.pid != process.task) return;
  if (followed.exited.size() >= (is_in_the_kill ? kMostExited : kMostExited / 2)) return;
  if (was_killed && is_mpi_rank) followed.rank_killed_at = trapped.at(process.pid).time;
  SampledProcess& exited = followed.exited.emplace_back(describe(process, followed));
  exited.has_exited = true;
  exited.trapped = std::move(trapped);
}

void HangWatcher::take_signal_from_slurmstepd(const JobProcess& target, int signal, Duration time) {
  // At any step's end, slurmstepd kills what its tasks have left behind. While a task lives, a
  // signal to its child counts too: a script may end with that child, before its own signal comes.
  const auto found = steps_.find(target.step);
  const JobProcess* task = table_.find(target.task);
  if (found == steps_.end() || !is_job_process(target) || !task) return;
  if (task->parent != target.step->slurmstepd) return;  // A scan took an orphan for a task.
  Followed& followed = found->second;
  const Duration pause = signal == SIGTERM ? kSameSigterm : kLongestKillWait;
  if (followed.ending || followed.final_samples == kMostFinalSamplesOfAStep ||
      (followed.last_final_sample && clocks_.uptime() - *followed.last_final_sample < pause)) {
    return;
  }
  followed.last_final_sample = clocks_.uptime();
  if (!allows_stacks(*followed.step)) return;
  Ending& ending =
      followed.ending.emplace(Ending{time, clocks_.uptime() + kPauseBeforeFinalSample});
  // A container's mounts end with its last process.
  auto& caught = ending.mount_namespaces;
  for (const auto& [pid, process] : table_.all()) {
    if (process.step != target.step || !is_job_process(process)) continue;
    if (caught.count(process.mount_namespace) == 0 && caught.size() < kMostNamespacesCaught)
      caught[process.mount_namespace] = catch_mount_namespace(process, table_);
  }
  erase_if(caught, [](const auto& entry) { return !entry.second; });
}

void HangWatcher::prepare_final_sample(Followed& followed) {
  auto request = request_for(SampleKind::kFinal, followed);
  request->at = followed.ending->signalled_at;
  request->mount_namespaces = std::move(followed.ending->mount_namespaces);
  // A sample of processes that are dying would pass for movement.
  Duration first_kill = request->at;
  for (const auto& process : followed.exited) {
    for (const auto& [tid, sample] : process.trapped)
      first_kill = std::min(first_kill, sample.time);
  }
  if (followed.history->latest_at >= first_kill)
    request->encoded_histories = {followed.history->earlier};
  request->by_launcher = followed.ending->by_launcher;
  followed.ending.reset();
  auto& processes = request->processes = processes_of(followed);
  FinalSample sample{followed.step, request};
  for (const auto& process : processes)
    sample.traps[process.known.pid] = traps_.hand_over(process.known.pid);
  for (auto& process : std::exchange(followed.exited, {})) processes.push_back(std::move(process));
  assign_roles(processes);
  if (final_samples_.add(std::move(sample), clocks_.uptime() - followed.since))
    ++followed.final_samples;
}

void HangWatcher::answer(const message::StacksWanted& wanted, UniqueFd client) {
  std::shared_ptr<SampleRequest> request;
  bool is_switched_off = false;
  for (auto& [address, followed] : steps_) {
    const StepId& id = followed.step->id();
    if (id.job != wanted.job || (!wanted.step.empty() && id.step != wanted.step)) continue;
    is_switched_off = is_switched_off || followed.step->facts().mode == event::kModeOff;
    if (!allows_stacks(*followed.step)) continue;
    if (request) request->encoded_histories.push_back(followed.history->latest);
    if (!request) request = request_for(SampleKind::kAsked, followed);
    auto processes = processes_of(followed);
    assign_roles(processes);
    for (auto& process : processes) request->processes.push_back(std::move(process));
  }
  if (!request && is_switched_off) return refuse_stacks(client, "the job has --stepmortem=off");
  if (!request) return send_in_packets(client.get(), encode_answer(Result(event::NodeStacks())));

  const auto shared = std::make_shared<UniqueFd>(std::move(client));
  // The child answers the client itself, since a client that does not read would block the loop.
  const auto take = [request, shared](const Reply<void>& /*reply*/) {
    send_in_packets(shared->get(), encode_answer(Result(take_stack_sample(*request).stacks)));
  };
  const auto then = [shared](const std::string& /*output*/, const Result<void>& outcome) {
    if (!outcome) refuse_stacks(*shared, outcome.error().message);
  };
  HelperTask task =
      sampling_task(format("samples of job {}", wanted.job), request, as_root<void>(take), then);
  task.descriptors = [request, shared] {
    auto descriptors = descriptors_for_sample(*request);
    descriptors.push_back(shared->get());
    return descriptors;
  };
  helpers_.submit(std::move(task), 2);
}

void HangWatcher::take_routine_sample(Followed& followed) {
  const Duration age = clocks_.uptime() - followed.since;
  followed.routine_sample_at =
      clocks_.uptime() + std::clamp(age / 3, kShortestInterval, kLongestInterval);
  if (!allows_stacks(*followed.step)) return;
  auto request = request_for(SampleKind::kRoutine, followed);
  auto& processes = request->processes = processes_of(followed);
  // A signal that a process has lived through would keep its trap shut.
  for (const auto& process : processes) traps_.take(process.known.pid, tracepoints_);
  assign_roles(processes);
  erase_if(processes, [](auto& process) { return process.role == ProcessRole::kLauncher; });
  if (processes.empty()) return;
  routine_paused_until_.reset();
  const auto take = [request] {
    const StackSample sample = take_stack_sample(*request);
    return RoutineAnswer{to_line(to_json(sample.saved)), sample.too_busy_for_traps};
  };
  const auto keep = [this, request, history = followed.history](const std::string& output,
                                                                const Result<void>& outcome) {
    routine_paused_until_ = clocks_.uptime() + kPauseBetweenSamples;
    auto answer = outcome ? decode_answer<RoutineAnswer>(output) : outcome.error();
    if (!answer) return;
    for (const auto& process : request->processes)
      traps_.remove_from_busy_threads(process.known.pid, answer->too_busy_for_traps);
    *history = {std::move(answer->history), std::move(history->latest), clocks_.wall_time()};
  };
  const auto queue = followed.step->user_queue("samples");
  helpers_.submit(sampling_task(queue, request, as_root<RoutineAnswer>(take), keep), 2);
}

void HangWatcher::set_traps() {
  std::map<const WatchedStep*, std::map<pid_t, Duration>> waiting;
  for (auto& [address, followed] : steps_) {
    if (allows_stacks(*followed.step)) waiting[address];
  }
  std::vector<SignalTraps::Thread> due;
  std::size_t room = traps_.room_for_further_threads();
  const Duration now = clocks_.uptime();
  for (const auto& [pid, process] : table_.all()) {
    if (waiting.count(process.step) == 0 || !is_job_process(process)) continue;
    Followed& followed = steps_.at(process.step);
    traps_.keep_only(pid, process.threads);
    const Duration wait =
        std::clamp((now - followed.since) / 20, kShortestWaitForTrap, kLongestWaitForTrap);
    for (const pid_t tid : traps_.choose_threads(pid, process.threads, room)) {
      const Duration since = followed.first_seen.try_emplace(tid, now).first->second;
      waiting[process.step][tid] = since;
      if (now - since >= wait) due.push_back({pid, tid});
    }
  }
  for (auto& [address, followed] : steps_) followed.first_seen = std::move(waiting[address]);
  sort_by(due, [](auto& thread) { return thread.tid != thread.pid; });
  traps_.set(due, tracepoints_);
}

void HangWatcher::tick() {
  set_traps();
  for (auto& [address, followed] : steps_) {
    if (followed.ending) continue;
    const Duration age = clocks_.uptime() - followed.since;
    erase_if(followed.exited, [&](auto& gone) { return age - gone.step_age > kExitedKept; });
  }
}

void HangWatcher::advance() {
  traps_.clear_fd();
  Followed* due = nullptr;
  for (auto& [address, followed] : steps_) {
    if (followed.ending && clocks_.uptime() >= followed.ending->sample_at)
      prepare_final_sample(followed);
    if (!followed.ending && (!due || followed.routine_sample_at < due->routine_sample_at))
      due = &followed;
  }
  final_samples_.advance();
  if (due && routine_paused_until_ &&
      clocks_.uptime() >= std::max(due->routine_sample_at, *routine_paused_until_))
    take_routine_sample(*due);
}

void HangWatcher::add_waits(Waiting& waiting) const {
  waiting.on(traps_.fd());
  final_samples_.add_waits(waiting);
  for (const auto& [address, followed] : steps_) {
    if (followed.ending) {
      waiting.until(followed.ending->sample_at);
    } else if (routine_paused_until_) {
      waiting.until(std::max(followed.routine_sample_at, *routine_paused_until_));
    }
  }
}

}  // namespace stepmortem
