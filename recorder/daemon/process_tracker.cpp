#include "recorder/daemon/process_tracker.h"

#include <linux/netlink.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>

#include "recorder/evidence/stuck_processes.h"
#include "recorder/processes/namespace_reader.h"
#include "recorder/processes/namespaces.h"
#include "recorder/processes/process_scan.h"
#include "recorder/processes/script_commands.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Libraries are mapped just after the exec that wakes us, and a dlopen wakes nobody.
constexpr Duration kShortestTick = 10ms;
constexpr Duration kLongestTick = 1s;
constexpr Duration kTickInAFlood = 100ms;
constexpr Duration kScanTimeout = 10s;
constexpr Duration kScanRetry = 2min;
constexpr Duration kLongestDeath = 10s;
// A wrapper such as timeout ends itself with its child's signal.
constexpr Duration kReraiseWindow = 2s;

// It is also true where the kernel does not list children. Unlike most of /proc, these files take
// no lock of the process, so the loop may read them.
bool may_have_forked(pid_t slurmstepd) {
  const auto threads = list_threads(slurmstepd);
  return threads.empty() || any_of(threads, [&](pid_t thread) {
           return read_attribute(format("/proc/{}/task/{}/children", slurmstepd, thread)) != "";
         });
}

// A script may have changed the limit since the step began.
void note_stack_limit(JobProcess& process) {
  rlimit limit{};
  if (prlimit(process.pid, RLIMIT_STACK, nullptr, &limit) != 0) return;
  process.stack_limit.reset();
  if (limit.rlim_cur != RLIM_INFINITY)
    process.stack_limit = static_cast<std::int64_t>(limit.rlim_cur);
}

UniqueFd listen_to_device_events() {
  UniqueFd events(
      socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT));
  const sockaddr_nl from_kernel{AF_NETLINK, 0, 0, 1};
  if (bind(events.get(), reinterpret_cast<const sockaddr*>(&from_kernel), sizeof from_kernel) != 0)
    return {};
  return events;
}

bool has_a_cpu_come_online(int events) {
  bool came = false;
  for (;;) {
    char text[64];
    const ssize_t size = recv(events, text, sizeof text, 0);
    if (size < 0 && errno != ENOBUFS) return came;
    came = came || size < 0 ||
           starts_with({text, static_cast<std::size_t>(size)}, "online@/devices/system/cpu/");
  }
}

}  // namespace

ProcessTracker::ProcessTracker(const Config& config, Helpers& helpers)
    : helpers_(helpers),
      samples_living_(config.task_stacks == StacksTaken::kAll),
      tracepoints_(config.task_stacks != StacksTaken::kNone ? find_tracepoints()
                                                            : Error{"TaskStacks=no"}),
      hotplug_(listen_to_device_events()),
      visitor_(table_, helpers),
      crashes_(table_),
      hangs_(Clocks(), tracepoints_.value_or({}), table_, helpers) {
  open_events();
}

void ProcessTracker::open_events() {
  events_ = Error{};  // Frees the old rings first.
  events_ = tracepoints_ ? PerfEvents::open(*tracepoints_) : tracepoints_.error();
  if (events_) events_->set_all_enabled(awake_);
}

// A CPU that goes offline ends its events for good.
void ProcessTracker::watch_for_hotplug() {
  if (!has_a_cpu_come_online(hotplug_.get())) return;
  open_events();
  wants_scan_ = awake_;
  note_in_every_step("A CPU came online, and a crash in that moment may have been missed.");
}

void ProcessTracker::follow(const StepPointer& step, Duration started) {
  if (!awake_) watch_for_hotplug();
  if (!events_) {
    step->why_no_stacks = why_unavailable();
    return;
  }
  if (!std::exchange(awake_, true)) {
    events_->set_all_enabled(true);
    exits_.start();
    missed_until_ = uptime();
  }
  // A step that was running already is known by the pid in its record, which is another process's
  // here if slurmstepd is in a pid namespace.
  if (started == Duration() &&
      !starts_with(read_attribute(format("/proc/{}/comm", step->slurmstepd)).value_or(""),
                   "slurmstepd")) {
    step->why_no_stacks = "the recorder did not find the step's slurmstepd";
    return;
  }
  steps_[step.get()] = step;
  if (samples_living_) hangs_.follow(step);
  table_.add(*step, step->slurmstepd, 0, 0);
  if (started < missed_until_ && may_have_forked(step->slurmstepd)) wants_scan_ = true;
}

void ProcessTracker::add_running_commands(const WatchedStep& step) {
  for (auto& [pid, process] : table_.all()) {
    if (process.step == &step && pid != process.task)
      add_to_commands(process, table_, std::nullopt);
  }
}

void ProcessTracker::forget(const StepPointer& step) {
  for (auto& [pid, process] : table_.all()) {
    if (process.step == step.get() && process.counted) report(process, *process.counted);
  }
  hangs_.forget(*step);
  table_.remove_step(*step);
  visitor_.forget(*step);
  steps_.erase(step.get());
}

void ProcessTracker::go_idle() {
  awake_ = false;
  stop_namespace_reader();
  exits_.stop();
  if (!events_) return;
  events_->set_all_enabled(false);
  events_->drain([](const perf::Record&, Duration) {});
}

std::set<pid_t> ProcessTracker::processes_of(const WatchedStep& step) {
  std::set<pid_t> pids(step.exited_processes.begin(), step.exited_processes.end());
  for (const auto& [pid, process] : table_.all()) {
    if (process.step == &step) pids.insert(pid);
  }
  return pids;
}

void ProcessTracker::answer(const message::StacksWanted& wanted, UniqueFd client) {
  if (!events_) return refuse_stacks(client, why_unavailable());
  if (!samples_living_) return refuse_stacks(client, "TaskStacks=crashes");
  advance();
  hangs_.answer(wanted, std::move(client));
}

void ProcessTracker::advance() {
  if (!awake_ || !events_ || scanning_) return;
  // Records wait in the rings meanwhile, and then bring what the scan found up to date.
  if (wants_scan_ || (scan_again_at_ && uptime() >= *scan_again_at_)) return scan();
  drained_at_ = uptime();
  // These are taken first, so that perf has reported each of their processes by the time they
  // count.
  const auto failures = exits_.take_failures();
  if (!events_->drain([this](const perf::Record& record, Duration time) { take(record, time); })) {
    wants_scan_ = true;
    note_in_every_step(
        "The kernel dropped records about processes, so a crash may have been missed.");
  }
  take_failures(failures);
  missed_until_ = uptime();
  for (const pid_t pid : std::exchange(missed_by_scan_, {})) {
    if (JobProcess* process = table_.find(pid)) remove(*process, wall_time());
  }
  const bool saw_exec = !new_programs_.empty();
  for (const pid_t pid : std::exchange(new_programs_, {})) {
    JobProcess* process = table_.find(pid);
    if (!process) continue;
    note_output_files(*process, table_);
    note_namespaces(*process);
    note_stack_limit(*process);
  }
  apply(execs_);
  apply(handled_signals_);
  // In a flood no exec wakes us, so a long tick would miss a rank's whole start.
  if (saw_exec || uptime() >= tick_at_ || (execs_.floods() && tick_ > kTickInAFlood)) {
    table_.release_unused_files();
    find_unkillable_processes();
    hangs_.tick();
    plan_next_tick(visitor_.visit_new_processes() || saw_exec);
  }
  hangs_.advance();
  watch_for_hotplug();
}

void ProcessTracker::plan_next_tick(bool soon) {
  tick_ = execs_.floods() ? kTickInAFlood
          : soon          ? kShortestTick
                          : std::clamp(tick_ * 2, kShortestTick, kLongestTick);
  tick_at_ = uptime() + tick_;
}

void ProcessTracker::apply(Throttle& throttle) {
  if (uptime() - throttle.counting_since >= 1s) {
    throttle.counting_since = uptime();
    throttle.count = 0;
  }
  events_->set_enabled(throttle.group, !throttle.floods());
}

void ProcessTracker::add_waits(Waiting& waiting) const {
  if (!awake_ || !events_ || scanning_) return;
  events_->add_waits(waiting);
  waiting.on(hotplug_.get());
  hangs_.add_waits(waiting);
  waiting.until(wants_scan_ ? Duration() : tick_at_);
}

void ProcessTracker::take(const perf::Record& record, Duration time) {
  if (const auto* map = std::get_if<perf::Map>(&record)) {
    if (JobProcess* process = table_.find(map->pid)) table_.add_mapping(*process, *map, time);
  } else if (const auto* fork = std::get_if<perf::Fork>(&record)) {
    table_.take(*fork, time);
  } else if (const auto* name = std::get_if<perf::Name>(&record)) {
    table_.take(*name);
    JobProcess* process = name->by_exec ? table_.find(name->pid) : nullptr;
    if (process) new_programs_.push_back(name->pid);
    // What a script does after `exec` begins then, and not with the script.
    if (process && process->pid == process->task) process->started_at = time;
  } else if (const auto* exit = std::get_if<perf::Exit>(&record)) {
    JobProcess* process = table_.find(exit->pid);
    // The kernel reports an exit in the middle of the exec of a set-uid or unreadable program.
    if (!process || std::exchange(process->is_in_exec, false)) return;
    process->threads.erase(exit->tid);
    if (process->threads.empty()) remove(*process, time);
  } else if (const auto* signal = std::get_if<perf::Signal>(&record)) {
    take_signal(*signal, time);
  } else if (const auto* kill = std::get_if<perf::Kill>(&record)) {
    JobProcess* process = table_.find(kill->target);
    if (process && kill->sender == process->step->slurmstepd) {
      process->step->record_signal_from_slurmstepd(kill->signal, time);
      hangs_.take_signal_from_slurmstepd(*process, kill->signal, time);
    }
    if (process && kill->signal == SIGKILL && !process->killed_at) process->killed_at = time;
  } else if (std::holds_alternative<perf::Exec>(record)) {
    ++execs_.count;
  }
}

void ProcessTracker::take_signal(const perf::Signal& signal, Duration time) {
  if (!signal.is_fatal) ++handled_signals_.count;
  JobProcess* process = table_.find(signal.pid);
  // The plugin reports a crash of slurmstepd itself.
  if (!process || process->task == 0 || process->crashed) return;
  SignalSample sample = perf::sample_of(signal, time);
  if (signal.is_fatal && signal.registers) return report(*process, std::move(sample));
  (signal.is_fatal ? process->counted : process->handled) =
      std::make_shared<SignalSample>(std::move(sample));
}

void ProcessTracker::report(JobProcess& process, SignalSample sample) {
  SharedFd mounts = crashes_.catch_mounts(process, sample);
  note_namespaces(process);
  note_stack_limit(process);
  process.counted.reset();
  // The first process of a pid namespace lives on after any signal but a fault of its own.
  if (process.own_pid == 1 && sample.code <= 0) return;
  process.crashed = true;
  if (JobProcess* parent = table_.find(process.parent)) {
    parent->childs_signal = sample.signal;
    parent->child_crashed_at = sample.time;
  }
  const bool is_passed_on = sample.code == SI_USER || (sample.code < 0 && sample.signal != SIGABRT);
  const bool is_reraised = is_passed_on && sample.signal == process.childs_signal &&
                           sample.time - process.child_crashed_at < kReraiseWindow;
  if (!is_reraised)
    crashes_.record(steps_.at(process.step), process, std::move(sample), std::move(mounts));
}

void ProcessTracker::take_failures(const std::vector<ExitWatch::Failure>& failures) {
  for (const auto& [pid, status] : failures) {
    // A process is still in the table if only some of its threads have exited.
    if (JobProcess* process = table_.find(pid)) {
      process->wait_status = status;
      continue;
    }
    for (const auto& [address, step] : steps_) {
      if (step->commands.set_wait_status(pid, status)) break;
    }
  }
  for (const auto& [address, step] : steps_) step->commands.trim();
}

void ProcessTracker::remove(JobProcess& process, Duration time) {
  if (process.counted) report(process, *process.counted);
  add_to_commands(process, table_, time);
  hangs_.take_exit(process);
  table_.remove(process.pid);
}

// A slurmstepd that gives up on its tasks may never end the step.
void ProcessTracker::find_unkillable_processes() {
  std::set<const WatchedStep*> held_up;
  const Duration now = wall_time();
  for (auto& [pid, process] : table_.all()) {
    if (!process.killed_at || *process.killed_at > now - kLongestDeath) continue;
    process.killed_at = Duration::max();
    held_up.insert(process.step);
  }
  for (const auto* step : held_up) record_stuck_processes(steps_.at(step), processes_of(*step));
}

void ProcessTracker::scan() {
  wants_scan_ = false;
  scan_again_at_.reset();
  scanning_ = true;
  const auto steps = values_of(steps_);
  for (const auto& step : steps) step->begin_work();
  const auto search = [steps] { return scan_processes(steps); };
  const auto enter = [this, steps](const Result<Scan>& scanned) {
    for (const auto& step : steps) step->end_work();
    scanning_ = false;
    tick_at_ = {};
    if (!scanned) {
      scan_again_at_ = uptime() + kScanRetry;
      return note_in_every_step(
          "The step's processes could not be listed, so a crash may have been missed.");
    }
    const auto found = enter_scanned_processes(*scanned, steps, table_);
    for (auto& [pid, process] : table_.all()) {
      if (found.count(pid) > 0) {
        note_namespaces(process);
        note_output_files(process, table_);
      }
      // One that the scan missed has exited, and its pid could go to another user.
      if (found.count(pid) == 0 && process.task != 0) missed_by_scan_.push_back(pid);
    }
  };
  helpers_.submit(question("scans", kScanTimeout, as_root<Scan>(search), enter), 4);
}

void ProcessTracker::note_in_every_step(const std::string& text) {
  for (const auto& [address, step] : steps_) step->note(text);
}

}  // namespace stepmortem
