#include "recorder/evidence/last_line.h"

#include "common/events/recorder_events.h"
#include "common/events/spool.h"
#include "common/fabric/step_fabric.h"
#include "common/logs/node/occupant.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// An adapter that hangs must not cost what the logs say.
constexpr Duration kLongestWaitForSnapshot = 700ms;
constexpr Duration kLongestSearch = kLastLineTimeout - 100ms;

// Beside another port that works, one that carried nothing was not the job's.
bool is_about_idle_port(const Finding& finding, const std::vector<PortUse>& ports) {
  return any_of(ports, [&](const PortUse& port) {
    const auto works_instead = [&](const PortUse& other) {
      return &other != &port && other.is_active;
    };
    const bool is_it = finding.object == port_name(port.device, port.number) ||
                       has(port.interfaces, finding.object);
    return is_it && port.traffic == Traffic::kIdle && any_of(ports, works_instead);
  });
}

bool is_fault_of_site(const Finding& finding, bool job_was_alone) {
  const Kind& kind = finding.meaning();
  const bool may_be_anothers =
      (kind.scope == Scope::kGpu || kind.scope == Scope::kDimm || kind.scope == Scope::kStorage) &&
      !flag_at(finding.fields, "held").value_or(job_was_alone);
  return finding.severity == Severity::kFail && !may_be_anothers &&
         (kind.role == Role::kCause || kind.scope == Scope::kSlurmstepd) &&
         has(std::array{Blame::kNode, Blame::kFabric, Blame::kStorage, Blame::kSlurm},
             finding.blame);
}

void add_recorded_faults(const Event& event, std::vector<Finding>& findings) {
  if (event.is<event::Crash>()) findings.emplace_back(kind::kStepdCrashed, "", "");
  if (const auto port = event.as<event::PortEvent>(); port && port->change == event::Change::kDown)
    findings.emplace_back(kind::kPortDown, port->object, FaultType::kDown, "", "");
  // Anybody can print anything into a job's output.
  if (const auto log = event.as<event::Log>(); log && !is_job_output(log->source))
    findings.insert(findings.end(), log->findings.begin(), log->findings.end());
}

std::vector<Finding> find_site_faults(WatchedStep& batch, const std::optional<Snapshot>& now) {
  const Config& config = batch.config();
  std::vector<Finding> findings;
  StepSnapshots snapshots;
  for (const auto& event : read_job_events(config, batch.id().job).value_or({}).list) {
    if (event.time < batch.facts().started || event.origin.node != config.node) continue;
    add_recorded_faults(event, findings);
    // A later step may have begun after the fault.
    if (!event.origin.step || event.origin.step->stepd != batch.id().stepd) continue;
    if (auto fabric = event.as<event::Fabric>(); fabric && fabric->at != SnapshotTime::kEnd)
      snapshots.emplace(fabric->at, std::move(fabric->snapshot));
  }
  if (now) {
    snapshots[SnapshotTime::kEnd] = *now;
    const StepFabric fabric = compare_snapshots(std::move(snapshots));
    findings.insert(findings.begin(), fabric.findings.begin(), fabric.findings.end());
    erase_if(findings,
             [&](const Finding& one) { return is_about_idle_port(one, fabric.port_use); });
  }
  auto logged =
      read_node_logs(config, batch.log_start, Deadline::after(500ms), {Writer::kKernel}).findings;
  keep_occupants_faults(config, {{}, batch.neighbours, batch.facts().gpus}, logged);
  findings.insert(findings.end(), logged.begin(), logged.end());
  erase_if(findings,
           [&](const Finding& one) { return !is_fault_of_site(one, batch.other_jobs.empty()); });
  return findings;
}

// A logged line may name another user's process, so only its kind is given.
std::string describe_site_fault(const Finding& fault, const std::string& node) {
  const auto what = fault.object.empty()
                        ? fault.kind
                        : format("{} {} ({})", fault.object, name_of(fault.fault), fault.kind);
  return printable(
             format("{} saw a fault of the cluster while this job ran: {}. If the job failed, "
                    "that may be why; give your admins the job's id.",
                    node, what)) +
         '\n';
}

}  // namespace

LastLine::LastLine(SnapshotTaker& snapshots) {
  snapshots.request(asked_at_);
}

Duration LastLine::wake_at() const {
  return asked_at_ + (answer_ ? kLongestSearch : kLongestWaitForSnapshot);
}

std::optional<std::string> LastLine::find(const StepPointer& step, const SnapshotTaker& snapshots) {
  const bool is_late = uptime() >= wake_at();
  if (answer_) return *answer_ || !is_late ? *answer_ : "";
  const Snapshot* snapshot = snapshots.snapshot_since(asked_at_);
  if (!snapshot && !is_late) return std::nullopt;
  const auto search = [step, now = snapshot ? std::optional(*snapshot) : std::nullopt] {
    const auto faults = find_site_faults(*step, now);
    return faults.empty() ? "" : describe_site_fault(faults.front(), step->config().node);
  };
  answer_ = std::make_shared<std::optional<std::string>>();
  const auto keep = [answer = answer_](const Result<std::string>& line) {
    *answer = line.value_or("");
  };
  step->submit(question("last lines", kLongestSearch, as_root<std::string>(search), keep), 4);
  return std::nullopt;
}

}  // namespace stepmortem
