#include "common/events/trouble.h"

#include <sys/wait.h>

#include "common/base/exit_status.h"
#include "common/events/stack_events.h"
#include "common/fabric/step_fabric.h"

namespace stepmortem {
namespace {

std::string_view kind_of_exit(int status) {
  if (status == 0) return "";
  if (!WIFSIGNALED(status)) return kind::kTaskFailed;
  return is_crash_signal(WTERMSIG(status)) ? kind::kTaskCrashed : kind::kTaskKilled;
}

std::string_view kind_of(const Event& event) {
  using namespace event;
  if (event.is<Crash>() || event.is<CrashThreads>()) return kind::kStepdCrashed;
  if (event.is<TaskCrash>()) return kind::kTaskCrashed;
  if (event.is<StepStacks>()) return kind::kTaskKilled;
  if (event.is<StepStuck>()) return kind::kUnkillable;
  if (event.is<QueuePairs>()) return kind::kQueuePairError;
  if (event.is<RecordCut>()) return kind::kRecordCut;
  if (const auto exit = event.as<TaskExit>()) return kind_of_exit(exit->wait_status.value_or(0));
  if (const auto commands = event.as<StepCommands>()) {
    const auto ends_the_work = [](auto& one) { return one.is_unrecovered && !one.is_utility; };
    return any_of(commands->failed, ends_the_work) ? kind::kTaskFailed : "";
  }
  if (const auto end = event.as<StepEnd>())
    return end->no_task ? kind::kLaunchFailed : end->exit_hook_skipped ? kind::kRecordCut : "";
  if (const auto reported = event.as<JobState>())
    return reported->state() == SlurmState::kNodeFail ? kind::kNodeFailure : "";
  if (const auto port = event.as<PortEvent>()) return port->stops_traffic() ? kind::kLinkDown : "";
  if (const auto gone = event.as<StepVanished>())
    return gone->rebooted ? kind::kNodeRebooted : kind::kStepdVanished;
  return "";
}

// A fault of unknown age can change the verdict too.
bool may_have_new_fault(const Leaf& leaf) {
  return any_of(leaf.bad_cables, [](const BadCable& cable) { return cable.during_step != false; });
}

void add_findings(const std::vector<Finding>& findings, Trouble& trouble) {
  for (const auto& finding : findings) {
    if (finding.severity != Severity::kInfo && !finding.kind.empty()) trouble.insert(finding.kind);
  }
}

}  // namespace

Trouble trouble_in(const Event& event) {
  Trouble trouble;
  if (const auto kind = kind_of(event); !kind.empty()) trouble.emplace(kind);
  if (const auto log = event.as<event::Log>()) add_findings(log->findings, trouble);
  if (const auto cables = event.as<event::Cables>();
      cables && any_of(cables->leaves, may_have_new_fault))
    trouble.emplace(kind::kBadCable);
  return trouble;
}

Trouble find_trouble(const std::vector<Event>& events) {
  Trouble trouble;
  std::map<std::string, StepSnapshots> snapshots;
  for (const auto& event : events) {
    if (!event.origin.step) continue;
    trouble.merge(trouble_in(event));
    if (auto fabric = event.as<event::Fabric>(); fabric && !fabric->is_late)
      snapshots[event.origin.step->stepd][fabric->at] = std::move(fabric->snapshot);
  }
  for (auto& [stepd, of_step] : snapshots)
    add_findings(compare_snapshots(std::move(of_step)).findings, trouble);
  // To a reader of its file, a crashed slurmstepd has also vanished, which would count it twice.
  if (has(trouble, kind::kStepdCrashed)) trouble.erase(std::string(kind::kStepdVanished));
  return trouble;
}

}  // namespace stepmortem
