#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/commands/doctor/diagnosis.h"
#include "common/base/child.h"
#include "common/base/json.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/archive_access.h"
#include "common/events/recorder_socket.h"
#include "common/fabric/probe.h"
#include "common/logs/node/kernel_log.h"
#include "common/logs/node/node_logs.h"

namespace stepmortem {
namespace {

// Returns "" if the folder is usable. A missing folder will be created, so the nearest parent that
// exists is tested in its place.
std::string find_problem_with(const std::string& folder) {
  if (const auto trusted = check_trusted_directory(folder); !trusted)
    return trusted.error().message;
  std::string existing = folder;
  while (!path_exists(existing + "/")) existing.resize(existing.rfind('/'));
  existing += "/";
  if (eaccess(existing.c_str(), W_OK) != 0) return errno_error("write to", existing).message;
  struct statvfs space {};
  const bool is_full =
      statvfs(existing.c_str(), &space) == 0 && space.f_blocks > 0 && space.f_bfree == 0;
  return is_full ? format("the file system of {} is full", folder) : "";
}

void diagnose_folder(const Config& config, const char* key, const std::string& folder,
                     Diagnoses& found) {
  const bool is_archive = &folder == &config.archive_dir;
  const std::string user = is_archive ? config.archive_user : "";
  const auto probe = [&] {
    std::string problem;
    const auto check = [&] {
      problem = find_problem_with(folder);
      return Result<void>();
    };
    const auto done = is_archive ? work_in_archive(config, check) : check();
    return done ? problem : done.error().message;
  };
  const auto problem = run_in_child<std::string>(probe, Deadline::after(std::chrono::seconds(5)));
  if (problem && problem->empty())
    return found.push_back({Severity::kInfo, key, folder + " is safe and writable"});
  found.push_back(
      {Severity::kFail, key, problem ? *problem : format("{}: {}", folder, problem.error().message),
       format("Make it a real folder of {}'s that nobody else can write to, or set another {}.",
              user.empty() ? "root" : user, key)});
}

// A recorder that reads another configuration may have another RunDir, and so seem not to run.
std::vector<std::string> list_other_recorders() {
  std::vector<std::string> commands;
  for (const auto& process : list_processes()) {
    if (process.name != "stepmortem-reco") continue;
    const auto arguments = read_attribute(format("/proc/{}/cmdline", process.pid)).value_or("");
    const auto pieces = split(arguments, '\0');
    commands.push_back(
        format("pid {}: {}", process.pid, trim(join({pieces.begin(), pieces.end()}, " "))));
  }
  return commands;
}

}  // namespace

void diagnose_recorder(const Config& config, Diagnoses& found) {
  if (!recorder_is_running(config)) {
    const auto others = list_other_recorders();
    return found.push_back(
        {Severity::kFail, "recorder",
         format("the recorder is not running in {}{}", config.run_dir,
                others.empty()
                    ? ""
                    : format("; one is stopped, or reads another configuration file ({})",
                             others.front())),
         "Run: systemctl enable --now stepmortem-recorder"});
  }
  found.push_back({Severity::kInfo, "recorder", "the recorder is running"});
  const Json stored = parse_object(read_file(recorder_status_path(config), 1 << 16).value_or(""));
  const auto status = read_json<RecorderStatus>(stored);
  if (stored.is_object()) compare_config_files(config, "the recorder", status.config_file, found);
  if (const auto& node = status.node; !node.empty() && node != config.node) {
    found.push_back({Severity::kFail, "recorder",
                     format("the recorder takes this node for {}, and not {}", node, config.node),
                     format("Run systemctl edit stepmortem-recorder, and add under [Service]: "
                            "Environment=SLURMD_NODENAME={}",
                            config.node)});
  }
  const bool takes_stacks = config.task_stacks != StacksTaken::kNone;
  if (const auto& why = status.why_no_stacks; !why.empty() && takes_stacks) {
    found.push_back({Severity::kWarn, "perf", "crashed tasks get no stack: " + why,
                     "Run the recorder as root, on a kernel with perf events and tracefs that is "
                     "not locked down, and restart it."});
  }
  if (status.is_real_time == false && takes_stacks) {
    found.push_back({Severity::kWarn, "priority",
                     "the kernel refused the recorder real-time priority, so on a busy node some "
                     "of many crashes at once may get no stack",
                     "RHEL 8 refuses it inside a service's cgroup, and nothing else is lost. To "
                     "grant it, give that cgroup some cpu.rt_runtime_us."});
  }
  if (status.py_spy == "" && config.task_stacks == StacksTaken::kAll) {
    found.push_back(
        {Severity::kWarn, "py-spy",
         "py-spy is not installed, so hung Python programs show only the interpreter's frames",
         "Put py-spy into /usr/local/bin or /usr/bin, and restart the recorder."});
  }
}

void diagnose_folders(const Config& config, Diagnoses& found) {
  diagnose_folder(config, "SpoolDir", config.spool_dir, found);
  diagnose_folder(config, "RunDir", config.run_dir, found);
  if (!config.archive_dir.empty()) diagnose_folder(config, "ArchiveDir", config.archive_dir, found);
}

void diagnose_sources(const Config& config, Diagnoses& found) {
  const auto warn = [&](const std::string& seen, const char* fix) {
    found.push_back({Severity::kWarn, "witness", seen, fix});
  };
  const Snapshot fabric = take_snapshot(config, {true});
  for (const auto& problem : fabric.problems) warn(problem, "Run stepmortem-health --check-only.");
  for (const auto& interface : fabric.interfaces) {
    if (!interface.up || !find_port(fabric, port_name(interface.device, interface.port))) continue;
    if (!interface.in_driver_table) {
      warn(format("the driver's group table of {} cannot be read", interface.name),
           "Mount debugfs on /sys/kernel/debug. It needs CONFIG_INFINIBAND_IPOIB_DEBUG, and a "
           "kernel that is not locked down.");
    }
    if (interface.administrator == Administrator::kUnavailable) {
      warn(format("the subnet administrator cannot be asked about {}", interface.name),
           "Load ib_umad, and leave SubnetQueries on. An administrator that ignores the PortGID "
           "filter cannot be used.");
    }
  }
  const auto log = open_kernel_log(kernel_log_path(config));
  if (!log && reads_live_devices(config))
    warn(log.error().message, "Run as root, with /dev/kmsg present.");
}

}  // namespace stepmortem
