// The modes that an admin or another tool calls. None of them contacts Slurm.
#include <cerrno>

#include "common/base/console.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/fabric/faults.h"
#include "common/fabric/probe.h"
#include "common/fabric/probe_pool.h"
#include "common/fabric/snapshot.h"
#include "common/fabric/subnet.h"
#include "healthcheck/learn/archived_ports.h"
#include "healthcheck/learn/learn.h"
#include "healthcheck/modes/check_run.h"
#include "healthcheck/modes/modes.h"
#include "healthcheck/report/node_report.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Slurm's HealthCheckInterval cannot be longer than this.
constexpr Duration kLongestInterval = 24h;

std::string report_as_text(const Config& config, const Observation& seen,
                           const CheckResult& result) {
  std::string text = format("{}: {}\n", config.node, name_of(result.status));
  for (const auto& finding : result.findings) text += to_text(finding);
  for (const auto& problem : result.unread) text += format("unknown: {}\n", printable(problem));
  for (const auto& notice : result.notes) text += format("note: {}\n", printable(notice));
  if (seen.fabric.adapters.empty() && seen.fabric.problems.empty()) text += "No RDMA device.\n";
  for (const auto& adapter : seen.fabric.adapters) {
    if (adapter.purpose != Purpose::kFabric && adapter.ports.empty()) {
      text += format("{} is left out: {}\n", printable(adapter.name),
                     adapter.purpose == Purpose::kPlanes ? "it shows the planes of another adapter"
                                                         : "it manages the NVSwitches");
    }
    for (const auto& port : adapter.ports) {
      const auto cabling = port.peer ? ", on " + describe(*port.peer) : "";
      text += printable(describe_port(port, seen.fabric, result.findings) + cabling) + '\n';
    }
  }
  return text;
}

std::string report_as_json(const Config& config, const Observation& seen,
                           const CheckResult& result) {
  return to_document({{"format", kFormatVersion},
                      {"node", config.node},
                      {"status", name_of(result.status)},
                      {"findings", to_json(result.findings)},
                      {"unread", result.unread},
                      {"notes", result.notes},
                      {"fabric", to_json(seen.fabric)}});
}

Result<std::vector<std::string>> forget_cables(const Config& config, const SavedState& saved) {
  const auto lock_directory = make_lock_directory(config);
  std::set<std::string> names;
  for (const auto& [port, learned] : saved.ports) {
    if (!learned.peer) continue;
    const auto cables = forget_uplinks(port, *learned.peer, lock_directory);
    if (!cables) return cables.error();
    for (const auto& cable : *cables) names.insert("the cable from " + describe(cable));
  }
  return std::vector(names.begin(), names.end());
}

}  // namespace

int run_check_only(const Config& config, bool json, bool is_scheduled) {
  // An admin's --check-only must not move the counter baselines of the scheduled runs, replace
  // their report or keep them waiting for the lock. It saves state only on a node that has no
  // scheduled runs, because a site may never call anything else.
  const auto scheduled_at = StateFiles(config).load().scheduled_at;
  const bool only_reports =
      !is_scheduled && scheduled_at && uptime() - *scheduled_at < kLongestInterval;
  // It also saves nothing while another run has the lock, or if the user cannot write our folders.
  const auto lock = only_reports ? Error() : take_run_lock(config, Deadline::after(0s));
  for (const auto& folder : {config.run_dir, config.spool_dir}) {
    const auto trusted = check_trusted_directory(folder);
    // A run that has the lock reports this problem later, when it fails to save its state.
    if (!lock && !trusted && trusted.error().code != EACCES) complain(trusted.error().message);
  }
  CheckRun check_run(config, CheckRun::Purpose::kToReport);
  check_run.probe();
  const auto report = json ? report_as_json : report_as_text;
  print(report(config, check_run.seen(), check_run.result()));
  if (lock) {
    if (is_scheduled) check_run.saved().scheduled_at = uptime();
    check_run.log_findings();
    check_run.finish(Deadline::after(2s));
  }
  return static_cast<int>(check_run.result().status);
}

int run_print_config(const Config& config) {
  const Snapshot fabric = take_snapshot(config, {});
  for (const auto& problem : fabric.problems) complain(problem);
  if (!fabric.problems.empty()) return kExitCouldNotWork;
  print(describe_ports_as_config(config, fabric));
  return 0;
}

int run_forget(const Config& config, const std::string& port) {
  const auto lock = take_run_lock(config, Deadline::after(60s));
  if (!lock) return give_up(lock.error(), kExitCouldNotWork);
  StateFiles files(config);
  SavedState saved = files.load();
  adopt_archived_ports(config, saved);
  std::vector<std::string> dropped;
  if (port == "cables" || port == "all") {
    auto cables = forget_cables(config, saved);
    if (!cables) return give_up(cables.error(), kExitCouldNotWork);
    dropped = std::move(*cables);
  }
  for (auto& name : forget_ports(port, saved)) dropped.push_back(std::move(name));
  if (forget_logged_fault(port, saved)) dropped.push_back(port);
  if (dropped.empty() && port != "all" && port != "cables") {
    const auto known = transformed(saved.ports, [](const auto& entry) { return entry.first; });
    return give_up({format("nothing was learned about {}; the learned ports are: {}", port,
                           known.empty() ? "none" : join(known, " "))},
                   kExitCouldNotWork);
  }
  if (const auto done = files.save(saved); !done) return give_up(done.error(), kExitCouldNotWork);
  if (leave_ports_for_archive(config, saved).value_or(false)) have_report_archived(config);
  for (const auto& warning : files.take_warnings()) complain(warning);
  for (const auto& name : dropped) print(format("Forgot {}.\n", printable(name)));
  return 0;
}

}  // namespace stepmortem
