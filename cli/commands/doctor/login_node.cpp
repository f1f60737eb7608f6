#include "cli/commands/annotate/progress.h"
#include "cli/commands/doctor/diagnosis.h"
#include "cli/commands/serve/ask_server.h"
#include "cli/sources/archive_reader.h"
#include "common/base/files.h"
#include "common/events/recorder_socket.h"

namespace stepmortem {
namespace {

constexpr const char* kAnnotateTimer =
    "/etc/systemd/system/timers.target.wants/stepmortem-annotate.timer";
constexpr std::chrono::hours kLongestAnnotatePause{1};

}  // namespace

void diagnose_login_node(const Config& config, SlurmSettings& slurm, Diagnoses& found) {
  found.push_back({Severity::kInfo, "node",
                   format("Slurm has no node {}, so it is checked as a login node", config.node)});
  if (is_plugin_listed(config, slurm)) {
    diagnose_plugin(config, slurm, found);
  } else {
    found.push_back({Severity::kWarn, "plugin",
                     "the plugin is not listed here, so sbatch and srun do not know --stepmortem",
                     "List it in plugstack.conf, as on the compute nodes."});
  }
  if (config.archive_dir.empty()) {
    return found.push_back({config.user_queries ? Severity::kFail : Severity::kInfo, "ArchiveDir",
                            "there is no archive, so only root sees jobs here, with show --collect",
                            config.user_queries ? "Set ArchiveDir on all nodes." : ""});
  }
  ArchiveQuery query{std::nullopt, wall_time(), wall_time()};
  query.ids_only = true;
  const auto read =
      read_archive(config, query, [](std::uint32_t /*job*/) {}, {{}, [](const std::string&) {}});
  if (read)
    return found.push_back({Severity::kInfo, "ArchiveDir", config.archive_dir + " can be read"});
  found.push_back({Severity::kFail, "ArchiveDir", read.error().message,
                   "Mount it here, and set ArchiveUser and AdminGroup as on the compute nodes."});
}

// This sends a real query, which takes the same path as a user's.
void diagnose_user_queries(const Config& config, Diagnoses& found) {
  if (!config.user_queries) return;
  Query query{true};
  query.request.filter.start = "now-1minute";
  const auto answer = send_query(config, query);
  if (answer)
    return found.push_back({Severity::kInfo, "UserQueries", "the recorder answers users"});
  found.push_back({Severity::kFail, "UserQueries", "users are told: " + answer.error().message,
                   recorder_is_running(config)
                       ? "Restart the recorder. SpoolDir and the archive must be readable by "
                         "AdminGroup, or by the group root."
                       : "Run: systemctl enable --now stepmortem-recorder"});
}

void diagnose_annotate(const Config& config, SlurmSettings& slurm, Diagnoses& found) {
  const Duration caught_up = read_annotate_progress(config).caught_up_at;
  const bool has_timer = read_link(config.sys_root + kAnnotateTimer).has_value();
  if (!has_timer && caught_up == Duration()) return;
  if (!contains(slurm["AccountingStorageType"], "slurmdbd")) {
    return found.push_back({Severity::kFail, "annotate",
                            "this cluster has no slurmdbd to write verdicts into",
                            "Run: systemctl disable --now stepmortem-annotate.timer"});
  }
  const auto seen = caught_up == Duration()
                        ? "no run has succeeded yet"
                        : "the last successful run began at " + format_time(caught_up);
  const bool is_behind = has_timer && wall_time() - caught_up > kLongestAnnotatePause;
  found.push_back(
      {is_behind ? Severity::kWarn : Severity::kInfo, "annotate", seen,
       is_behind ? "Read journalctl -u stepmortem-annotate, or run stepmortem annotate by hand."
                 : ""});
}

}  // namespace stepmortem
