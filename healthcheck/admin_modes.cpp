// The modes that a person or another tool asks for. None contacts Slurm.
#include <cerrno>

#include "common/base/console.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/fabric/faults.h"
#include "common/fabric/probe.h"
#include "common/fabric/snapshot.h"
#include "healthcheck/examination.h"
#include "healthcheck/memory/learn.h"
#include "healthcheck/modes.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Slurm's HealthCheckInterval cannot be longer.
constexpr Duration kLongestInterval = 24h;

std::string report_as_text(const Config& config, const Observation& seen,
                           const Judgement& judgement) {
  std::string text = format("{}: {}\n", config.node, name_of(judgement.status));
  for (const auto& finding : judgement.findings) text += to_text(finding);
  for (const auto& problem : judgement.unread) text += format("unknown: {}\n", printable(problem));
  for (const auto& notice : judgement.notes) text += format("note: {}\n", printable(notice));
  if (seen.fabric.adapters.empty() && seen.fabric.problems.empty()) text += "No RDMA device.\n";
  for (const auto& adapter : seen.fabric.adapters) {
    if (adapter.purpose != Purpose::kFabric && adapter.ports.empty()) {
      text += format("{} is left out: {}\n", printable(adapter.name),
                     adapter.purpose == Purpose::kPlanes ? "it shows the planes of another adapter"
                                                         : "it manages the NVSwitches");
    }
    for (const auto& port : adapter.ports) {
      const auto cabling = port.peer ? ", on " + describe(*port.peer) : "";
      text += printable(describe_port(port, seen.fabric, judgement.findings) + cabling) + '\n';
    }
  }
  return text;
}

std::string report_as_json(const Config& config, const Observation& seen,
                           const Judgement& judgement) {
  return to_document({{"format", kFormatVersion},
                      {"node", config.node},
                      {"status", name_of(judgement.status)},
                      {"findings", to_json(judgement.findings)},
                      {"unread", judgement.unread},
                      {"notes", judgement.notes},
                      {"fabric", to_json(seen.fabric)}});
}

}  // namespace

int run_check_only(const Config& config, bool json, bool is_scheduled) {
  // A look must leave the baselines and the report to the scheduled runs, and keep none of them
  // waiting. Only where there are none does it stand in for them, since a site may call nothing
  // else.
  const auto scheduled_at = MemoryFiles(config).load().scheduled_at;
  const bool only_looks =
      !is_scheduled && scheduled_at && uptime() - *scheduled_at < kLongestInterval;
  // Beside another run, or for a user who may not write our directories, it only reports too.
  const auto lock = only_looks ? Error() : take_run_lock(config, Deadline::after(0s));
  for (const auto& folder : {config.run_dir, config.spool_dir}) {
    const auto trusted = check_trusted_directory(folder);
    // With the lock, the failure to store anything says it.
    if (!lock && !trusted && trusted.error().code != EACCES) complain(trusted.error().message);
  }
  Examination examination(config, Examination::Purpose::kToReport);
  examination.look();
  const auto report = json ? report_as_json : report_as_text;
  print(report(config, examination.seen(), examination.judgement()));
  if (lock) {
    if (is_scheduled) examination.memory().scheduled_at = uptime();
    examination.log_findings();
    examination.conclude(Deadline::after(2s));
  }
  return static_cast<int>(examination.judgement().status);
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
  MemoryFiles files(config);
  Memory memory = files.load();
  auto dropped = forget_ports(port, memory);
  if (forget_logged_fault(port, memory)) dropped.push_back(port);
  if (dropped.empty() && port != "all") {
    std::vector<std::string> known;
    for (const auto& [name, learned] : memory.ports) known.push_back(name);
    return give_up({format("nothing was learned about {}; the learned ports are: {}", port,
                           known.empty() ? "none" : join(known, " "))},
                   kExitCouldNotWork);
  }
  if (const auto saved = files.save(memory); !saved)
    return give_up(saved.error(), kExitCouldNotWork);
  for (const auto& warning : files.take_warnings()) complain(warning);
  for (const auto& name : dropped) print(format("Forgot {}.\n", printable(name)));
  return 0;
}

}  // namespace stepmortem
