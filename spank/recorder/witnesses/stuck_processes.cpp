#include "spank/recorder/witnesses/stuck_processes.h"

#include <csignal>

#include "common/base/text.h"
#include "common/events/event_types.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostStuckListed = 64;

bool has_sigkill_pending(pid_t pid) {
  const auto status = read_attribute(format("/proc/{}/status", pid)).value_or("");
  for (const auto line : split(status, '\n')) {
    if (!starts_with(line, "SigPnd:") && !starts_with(line, "ShdPnd:")) continue;
    const auto mask = parse_integer<std::uint64_t>(trim(line.substr(7)), 16).value_or(0);
    if ((mask >> (SIGKILL - 1) & 1) != 0) return true;
  }
  return false;
}

// The thread that holds the process up need not be its first.
std::optional<Json> describe_if_stuck(pid_t pid) {
  if (!has_sigkill_pending(pid)) return std::nullopt;
  for (const pid_t thread : list_threads(pid)) {
    const auto status = read_process_status(thread);
    if (!status || status->state == 'Z' || status->state == 'X') continue;
    const KernelWait wait = read_kernel_wait(thread);
    return Json{{"pid", pid},
                {"name", status->name},
                {"state", std::string(1, status->state)},
                {"waits_in", wait.function},
                {"kernel_stack", wait.stack}};
  }
  return std::nullopt;
}

Json find_stuck(const RecordedStep& step, const std::set<pid_t>& followed) {
  const auto processes = list_processes();
  std::map<pid_t, std::size_t> owners;
  for (const pid_t pid : followed) owners[pid] = 0;
  attribute_processes(processes, {step}, owners);
  std::vector<pid_t> doomed;
  for (const auto& process : processes) {
    if (owners.count(process.pid) > 0 && has_sigkill_pending(process.pid))
      doomed.push_back(process.pid);
  }
  if (!doomed.empty()) sleep_for(2s);  // A large process takes a while to die.
  Json stuck = Json::array();
  for (const pid_t pid : doomed) {
    if (stuck.size() == kMostStuckListed) break;
    if (auto process = describe_if_stuck(pid)) stuck.push_back(std::move(*process));
  }
  return stuck;
}

}  // namespace

void record_stuck_processes(const StepPointer& step, const std::set<pid_t>& processes,
                            Helpers& helpers) {
  const auto look = [facts = step->facts(), processes](int output) {
    const Json stuck = find_stuck(facts, processes);
    if (!stuck.empty()) write_all(output, to_line({{"processes", stuck}}));
  };
  const auto record = [step](const std::string& output, const Result<void>& outcome) {
    if (!outcome)
      return step->note("The search for unkillable processes failed: " + outcome.error().message +
                        ".");
    if (output.empty() || std::exchange(step->found_stuck_processes, true)) return;
    step->job->troubled = true;
    step->write(event::kStepStuck, output);
  };
  helpers.submit({"processes", 6s, look, record}, 2);
}

}  // namespace stepmortem
