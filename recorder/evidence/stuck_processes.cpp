#include "recorder/evidence/stuck_processes.h"

#include <algorithm>
#include <csignal>

#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostStuckListed = 64;
// Nearly every process is gone by then, and costs the controller no question.
constexpr Duration kUsualDeath = 2s;
constexpr Duration kLongestBetweenPolls = 10s;
constexpr Duration kSlurmsDefaultTimeout = 60s;
constexpr Duration kTimeoutRemembered = 10min;
constexpr Duration kScontrolTimeout = 10s;

bool has_sigkill_pending(pid_t pid) {
  const auto status = read_attribute(format("/proc/{}/status", pid)).value_or("");
  const auto mask = [&](const char* label) {
    return parse_integer<std::uint64_t>(value_after(status, label), 16).value_or(0);
  };
  return ((mask("SigPnd:") | mask("ShdPnd:")) >> (SIGKILL - 1) & 1) != 0;
}

// The thread that holds the process up need not be its first.
std::optional<WaitingProcess> describe_if_dying(pid_t pid) {
  if (!has_sigkill_pending(pid)) return std::nullopt;
  for (const pid_t thread : list_threads(pid)) {
    const auto status = read_process_status(thread);
    if (!status || status->state == 'Z' || status->state == 'X') continue;
    WaitingProcess process = read_kernel_wait(*status);
    process.pid = pid;
    return process;
  }
  return std::nullopt;
}

using Dying = std::vector<WaitingProcess>;

Dying find_dying(const RecordedStep& step, const std::set<pid_t>& followed) {
  const auto processes = list_processes();
  std::map<pid_t, std::size_t> owners;
  for (const pid_t pid : followed) owners[pid] = 0;
  attribute_processes(processes, {step}, owners);
  Dying dying;
  for (const auto& process : processes) {
    if (dying.size() == kMostStuckListed) break;
    if (owners.count(process.pid) == 0) continue;
    if (auto described = describe_if_dying(process.pid)) dying.push_back(std::move(*described));
  }
  return dying;
}

// The controller is asked, since a configless node has no slurm.conf of its own.
Result<Duration> ask_for_unkillable_timeout(const Config& config) {
  auto settings = read_slurm_settings(config, Deadline::after(kScontrolTimeout)).value_or({});
  std::string_view timeout = settings["UnkillableStepTimeout"];  // It reads "60 sec".
  if (const auto seconds = parse_integer<std::uint16_t>(take_field(timeout, ' ')))
    return Duration(std::chrono::seconds(*seconds));
  return Error{"the controller did not say"};
}

// All steps share it, so that many slow deaths cost the controller one question.
struct UnkillableTimeout {
  Duration span = kSlurmsDefaultTimeout;
  Duration ask_again_at{};
};
UnkillableTimeout unkillable_timeout;

void refresh_unkillable_timeout(const Config& config, Helpers& helpers) {
  if (uptime() < unkillable_timeout.ask_again_at) return;
  unkillable_timeout.ask_again_at = uptime() + kTimeoutRemembered;
  const auto ask = [&config] { return ask_for_unkillable_timeout(config); };
  const auto remember = [](const Result<Duration>& span) {
    if (span) unkillable_timeout.span = *span;
    if (!span) unkillable_timeout.ask_again_at = uptime() + kSlurmsDefaultTimeout / 2;
  };
  helpers.submit(question("controller", kScontrolTimeout + 1s, as_root<Duration>(ask), remember),
                 8);
}

// The result is a lower bound. Slurm's own timer also starts with slurmstepd's SIGKILL.
Duration time_spent_dying(WatchedStep& step, pid_t pid) {
  const Duration first_seen = step.dying_since.emplace(pid, uptime()).first->second;
  return uptime() - std::min(first_seen, step.got_sigkill_at.value_or(first_seen));
}

void poll_dying(const StepPointer& step, const std::set<pid_t>& processes, Duration pause);

void judge_dying(const StepPointer& step, const Dying& dying) {
  const Duration timeout = unkillable_timeout.span;
  Dying stuck;
  std::set<pid_t> pids;
  Duration longest{};
  for (const auto& process : dying) {
    const Duration spent = time_spent_dying(*step, process.pid);
    if (spent >= timeout) stuck.push_back(process);
    pids.insert(process.pid);
    longest = std::max(longest, spent);
  }
  if (!stuck.empty()) {
    step->found_stuck_processes = true;
    step->write(event::StepStuck{stuck, timeout / 1s});
    return;
  }
  if (longest >= kUsualDeath) refresh_unkillable_timeout(step->config(), step->helpers());
  const Duration pause = std::clamp<Duration>(longest / 4, 1s, kLongestBetweenPolls);
  poll_dying(step, pids, std::min(pause, timeout - longest));
}

void poll_dying(const StepPointer& step, const std::set<pid_t>& processes, Duration pause) {
  const auto search = [facts = step->facts(), processes] { return find_dying(facts, processes); };
  const auto judge = [step](const Result<Dying>& dying) {
    if (!dying)
      return step->note(
          format("The search for unkillable processes failed: {}.", dying.error().message));
    if (dying->empty()) step->dying_since.clear();
    if (!dying->empty() && !step->found_stuck_processes) judge_dying(step, *dying);
  };
  step->submit(question("processes", 6s, as_root<Dying>(search), judge), 2, pause);
}

}  // namespace

void record_stuck_processes(const StepPointer& step, const std::set<pid_t>& processes) {
  poll_dying(step, processes, Duration());
}

}  // namespace stepmortem
