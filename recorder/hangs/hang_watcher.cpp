#include "recorder/hangs/hang_watcher.h"

#include <sys/socket.h>

#include <csignal>

#include "common/base/hostlist.h"
#include "recorder/processes/namespaces.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Routine looks come ever more rarely as a step ages, and take turns on the node.
constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 2min;
constexpr Duration kRestBetweenLooks = 200ms;
// A process or thread that ends sooner costs no trap.
constexpr Duration kShortestWaitForTrap = 200ms;
constexpr Duration kLongestWaitForTrap = 5s;

constexpr Duration kPauseBeforeEndLook = 300ms;
// A launcher may kill its ranks just before Slurm's own signal reaches their node.
constexpr Duration kDepartedKept = 5s;
constexpr std::size_t kMostDeparted = 1024;
constexpr std::size_t kMostNamespacesCaught = 256;
// A SIGTERM may have been a warning (--signal), so a later one counts anew. The SIGKILL after
// KillWait would find only the program's shutdown.
constexpr Duration kSameSigterm = 10s;
constexpr Duration kLongestKillWait = 10min;
constexpr unsigned kMostEndLooksOfAStep = 3;

bool is_the_jobs(const JobProcess& process) {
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
  if (step->id().step == "extern") return;  // It has no task of the job's.

  // A step may be older than the recorder.
  const Duration started = step->facts().started;
  const Duration age = started == Duration() ? Duration() : wall_time() - started;
  steps_[step.get()] = {step, uptime() - std::max(age, Duration()), uptime() + kShortestInterval};
}

void HangWatcher::forget(const WatchedStep& step) {
  const auto followed = steps_.find(&step);
  if (followed == steps_.end()) return;
  // When a cancel reaches mpirun's node first, mpirun ends its ranks, and Slurm finds nothing left
  // to signal on the other nodes.
  const auto killed_at = followed->second.rank_killed_at;
  if (killed_at && wall_time() - *killed_at <= kDepartedKept && !followed->second.ending &&
      !followed->second.last_end_look) {
    followed->second.ending = Ending{*killed_at, uptime(), true};
  }
  if (followed->second.ending) prepare_end_look(followed->second);
  for (const auto& [pid, process] : table_.all()) {
    if (process.step == &step) traps_.forget(pid);
  }
  steps_.erase(followed);
}

LookedProcess HangWatcher::describe(const JobProcess& process, const Followed& followed) {
  return {process, followed.step->id().step, uptime() - followed.since,
          rank_of(process, table_.task_of(process), followed.step->facts())};
}

std::vector<LookedProcess> HangWatcher::processes_of(const Followed& followed) {
  std::vector<LookedProcess> processes;
  for (const auto& [pid, process] : table_.all()) {
    if (process.step == followed.step.get() && is_the_jobs(process))
      processes.push_back(describe(process, followed));
  }
  sort_by(processes, [](auto& process) { return std::pair(process.rank, process.known.pid); });
  return processes;
}

LookRequest HangWatcher::request_for(Occasion occasion, const Followed& followed) const {
  return {occasion,    tracepoints_, followed.step->user(),
          wall_time(), {},           {followed.memory->latest}};
}

void HangWatcher::take_exit(const JobProcess& process) {
  auto trapped = traps_.take(process.pid, tracepoints_);
  traps_.forget(process.pid);
  const auto found = steps_.find(process.step);
  if (found == steps_.end() || !is_the_jobs(process)) return;
  Followed& followed = found->second;
  // When a process exits, the kernel kills its other threads, and that is no end from outside.
  const bool was_killed = trapped.count(process.pid) > 0;
  // A rank's own children have its rank too, and it may kill them as it likes.
  const JobProcess* parent = table_.find(process.parent);
  const bool is_mpi_rank = process.mpi_rank && parent && parent->mpi_rank != process.mpi_rank;
  // A rank may give up by itself when the kill takes its peers. It must then count as missing.
  const bool is_in_the_kill = was_killed || followed.ending;
  if (!is_in_the_kill && !is_mpi_rank && process.pid != process.task) return;
  if (followed.departed.size() >= (is_in_the_kill ? kMostDeparted : kMostDeparted / 2)) return;
  if (was_killed && is_mpi_rank) followed.rank_killed_at = trapped.at(process.pid).time;
  LookedProcess& departed = followed.departed.emplace_back(describe(process, followed));
  departed.has_exited = true;
  departed.trapped = std::move(trapped);
}

void HangWatcher::take_signal_from_slurmstepd(const JobProcess& target, int signal, Duration time) {
  // At any step's end, slurmstepd kills what its tasks have left behind. While a task lives, a
  // signal to its child counts too: a script may end with that child, before its own signal comes.
  const auto found = steps_.find(target.step);
  const JobProcess* task = table_.find(target.task);
  if (found == steps_.end() || !is_the_jobs(target) || !task) return;
  if (task->parent != target.step->slurmstepd) return;  // A scan took an orphan for a task.
  Followed& followed = found->second;
  const Duration pause = signal == SIGTERM ? kSameSigterm : kLongestKillWait;
  if (followed.ending || followed.end_looks == kMostEndLooksOfAStep ||
      (followed.last_end_look && uptime() - *followed.last_end_look < pause)) {
    return;
  }
  followed.last_end_look = uptime();
  if (!allows_stacks(*followed.step)) return;
  Ending& ending = followed.ending.emplace(Ending{time, uptime() + kPauseBeforeEndLook});
  // A container's mounts end with its last process.
  auto& caught = ending.mount_namespaces;
  for (const auto& [pid, process] : table_.all()) {
    if (process.step != target.step || !is_the_jobs(process)) continue;
    if (caught.count(process.mount_namespace) == 0 && caught.size() < kMostNamespacesCaught)
      caught[process.mount_namespace] = catch_mount_namespace(process, table_);
  }
  erase_if(caught, [](const auto& entry) { return !entry.second; });
}

void HangWatcher::prepare_end_look(Followed& followed) {
  auto request = std::make_shared<LookRequest>(request_for(Occasion::kEnd, followed));
  request->at = followed.ending->signalled_at;
  request->mount_namespaces = std::move(followed.ending->mount_namespaces);
  // A look at processes that are dying would pass for movement.
  Duration first_kill = request->at;
  for (const auto& process : followed.departed) {
    for (const auto& [tid, sample] : process.trapped)
      first_kill = std::min(first_kill, sample.time);
  }
  if (followed.memory->latest_at >= first_kill) request->memories = {followed.memory->earlier};
  request->by_launcher = followed.ending->by_launcher;
  followed.ending.reset();
  auto& processes = request->processes = processes_of(followed);
  EndLook look{followed.step, request};
  for (const auto& process : processes)
    look.traps[process.known.pid] = traps_.hand_over(process.known.pid);
  for (auto& process : std::exchange(followed.departed, {}))
    processes.push_back(std::move(process));
  assign_roles(processes);
  if (end_looks_.add(std::move(look), uptime() - followed.since)) ++followed.end_looks;
}

void HangWatcher::answer(const message::StacksWanted& wanted, UniqueFd client) {
  std::shared_ptr<LookRequest> request;
  bool is_switched_off = false;
  for (auto& [address, followed] : steps_) {
    const StepId& id = followed.step->id();
    if (id.job != wanted.job || (!wanted.step.empty() && id.step != wanted.step)) continue;
    is_switched_off = is_switched_off || followed.step->facts().mode == event::kModeOff;
    if (!allows_stacks(*followed.step)) continue;
    if (request) request->memories.push_back(followed.memory->latest);
    if (!request) request = std::make_shared<LookRequest>(request_for(Occasion::kAsked, followed));
    auto processes = processes_of(followed);
    assign_roles(processes);
    for (auto& process : processes) request->processes.push_back(std::move(process));
  }
  if (!request && is_switched_off) return refuse_stacks(client, "the job has --stepmortem=off");
  if (!request) return send_in_packets(client.get(), encode_answer(Result(event::NodeStacks())));

  const auto shared = std::make_shared<UniqueFd>(std::move(client));
  Errand errand = look_errand(
      format("looks at job {}", wanted.job), request,
      [shared](const Look& look, int /*output*/) {
        send_in_packets(shared->get(), encode_answer(Result(look.stacks)));
      },
      [shared](const std::string& /*output*/, const Result<void>& outcome) {
        if (!outcome) refuse_stacks(*shared, outcome.error().message);
      });
  errand.descriptors = [shared, of_look = errand.descriptors] {
    auto descriptors = of_look();
    descriptors.push_back(shared->get());
    return descriptors;
  };
  helpers_.submit(std::move(errand), 2);
}

void HangWatcher::look_as_routine(Followed& followed) {
  const Duration age = uptime() - followed.since;
  followed.routine_look_at = uptime() + std::clamp(age / 3, kShortestInterval, kLongestInterval);
  if (!allows_stacks(*followed.step)) return;
  auto request = std::make_shared<LookRequest>(request_for(Occasion::kRoutine, followed));
  auto& processes = request->processes = processes_of(followed);
  // A signal that a process has lived through would keep its trap shut.
  for (const auto& process : processes) traps_.take(process.known.pid, tracepoints_);
  assign_roles(processes);
  erase_if(processes, [](auto& process) { return process.role == ProcessRole::kLauncher; });
  if (processes.empty()) return;
  routine_rests_until_.reset();
  helpers_.submit(look_errand(
                      followed.step->user_lane("looks"), request,
                      [](const Look& look, int output) {
                        write_all(output, compress_numbers(look.too_busy_for_traps) + '\n' +
                                              to_line(to_json(look.memory)));
                      },
                      [this, request, memory = followed.memory](std::string_view output,
                                                                const Result<void>& outcome) {
                        routine_rests_until_ = uptime() + kRestBetweenLooks;
                        if (!outcome) return;
                        const auto too_busy = expand_numbers(take_field(output, '\n'));
                        for (const auto& process : request->processes)
                          traps_.spare(process.known.pid, too_busy);
                        *memory = {std::string(output), std::move(memory->latest), wall_time()};
                      }),
                  2);
}

void HangWatcher::set_traps() {
  std::map<const WatchedStep*, std::map<pid_t, Duration>> waiting;
  for (auto& [address, followed] : steps_) {
    if (allows_stacks(*followed.step)) waiting[address];
  }
  std::vector<SignalTraps::Thread> ripe;
  std::size_t room = traps_.room_for_further_threads();
  const Duration now = uptime();
  for (const auto& [pid, process] : table_.all()) {
    if (waiting.count(process.step) == 0 || !is_the_jobs(process)) continue;
    Followed& followed = steps_.at(process.step);
    traps_.keep_only(pid, process.threads);
    const Duration wait =
        std::clamp((now - followed.since) / 20, kShortestWaitForTrap, kLongestWaitForTrap);
    for (const pid_t tid : traps_.choose_threads(pid, process.threads, room)) {
      const Duration since = followed.first_seen.try_emplace(tid, now).first->second;
      waiting[process.step][tid] = since;
      if (now - since >= wait) ripe.push_back({pid, tid});
    }
  }
  for (auto& [address, followed] : steps_) followed.first_seen = std::move(waiting[address]);
  sort_by(ripe, [](auto& thread) { return thread.tid != thread.pid; });
  traps_.set(ripe, tracepoints_);
}

void HangWatcher::tick() {
  set_traps();
  for (auto& [address, followed] : steps_) {
    if (followed.ending) continue;
    const Duration age = uptime() - followed.since;
    erase_if(followed.departed, [&](auto& gone) { return age - gone.step_age > kDepartedKept; });
  }
}

void HangWatcher::advance() {
  traps_.clear_fd();
  Followed* due = nullptr;
  for (auto& [address, followed] : steps_) {
    if (followed.ending && uptime() >= followed.ending->look_at) prepare_end_look(followed);
    if (!followed.ending && (!due || followed.routine_look_at < due->routine_look_at))
      due = &followed;
  }
  end_looks_.advance();
  if (due && routine_rests_until_ &&
      uptime() >= std::max(due->routine_look_at, *routine_rests_until_))
    look_as_routine(*due);
}

void HangWatcher::add_waits(Waiting& waiting) const {
  waiting.on(traps_.fd());
  end_looks_.add_waits(waiting);
  for (const auto& [address, followed] : steps_) {
    if (followed.ending) {
      waiting.until(followed.ending->look_at);
    } else if (routine_rests_until_) {
      waiting.until(std::max(followed.routine_look_at, *routine_rests_until_));
    }
  }
}

}  // namespace stepmortem
