// The settings of stepmortem.conf, which every program reads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/findings/kinds.h"

namespace stepmortem {

constexpr const char* kDefaultConfigPath = "/etc/stepmortem/stepmortem.conf";

struct PortSetting {
  bool ignore = false;
  std::optional<double> rate_gbps;
};

// A count of nodes, or a share of all Slurm's nodes.
struct DrainBudget {
  double amount = 10;
  bool is_percent = true;
};

enum class StacksTaken { kNone, kOfCrashes, kAll };

// The settings that apply to one node. docs/configuration.md describes each.
struct Config {
  std::string node;
  std::string file;  // The file that was read, or would have been if it existed.

  std::string spool_dir = "/var/spool/stepmortem";
  std::string run_dir = "/run/stepmortem";
  std::uint64_t spool_max_bytes = std::uint64_t{256} << 20;
  Duration spool_max_age = std::chrono::hours(30 * 24);
  std::string admin_group;
  StacksTaken task_stacks = StacksTaken::kAll;
  bool job_output = true;
  bool user_queries = false;

  std::string archive_dir;
  std::string archive_user;
  // The next three members are not keys. in_own_part_of_archive() sets the first two.
  std::optional<std::string> archive_part;  // "" or "clusters/NAME/", below ArchiveDir.
  Duration archive_claimed_at{};
  // Other paths to the folders at the top of ArchiveDir, for a reader that may not enter ArchiveDir
  // itself.
  std::map<std::string, std::string> opened_archive_folders;
  std::uint64_t archive_max_bytes = std::uint64_t{10} << 30;
  Duration archive_max_age = std::chrono::hours(90 * 24);
  Duration clock_skew = std::chrono::seconds(1);

  std::string slurm_conf;
  std::string slurm_bin_dir = STEPMORTEM_SLURM_BIN_DIR;
  std::string cluster_name;  // If this is empty, the name in slurm.conf applies.
  std::vector<std::string> remote_command = {"ssh", "-o", "BatchMode=yes"};

  std::string sys_root;  // This has no trailing slash, so "/" is stored as "".
  std::optional<bool> subnet_queries;
  bool switch_queries = true;
  Duration probe_timeout = std::chrono::seconds(8);
  std::map<std::string, PortSetting> ports;  // The keys are names such as "mlx5_0:1".
  std::map<std::string, double> errors_per_hour = {{"symbol_error", 120},
                                                   {"port_rcv_errors", 120},
                                                   {"link_error_recovery", 10},
                                                   {"local_link_integrity_errors", 10},
                                                   {"excessive_buffer_overrun_errors", 10},
                                                   {"rx_crc_errors", 120},
                                                   {"rx_icrc_encapsulated", 120},
                                                   {"rx_pcs_symbol_err_phy", 120},
                                                   {"rx_discards_phy", 120},
                                                   {"tx_pause_storm_error_events", 0}};
  unsigned flap_limit = 3;
  Duration flap_window = std::chrono::hours(1);
  std::map<std::string, Severity> severities;
  // Whether Severity= may name a kind that is not built in. Only the health check reads RulesFile,
  // and so only it can tell whether that kind exists.
  bool takes_site_kinds = false;
  bool names_rules_file = false;  // Whether any line sets RulesFile, for this node or another.

  bool report_only = false;
  Duration drain_after = std::chrono::seconds(20);
  Duration fabric_drain_after = std::chrono::seconds(300);
  std::optional<Duration> resume_after = std::chrono::seconds(600);  // Empty for "never".
  Duration boot_grace = std::chrono::seconds(600);
  DrainBudget max_drain;
  unsigned max_relapses = 3;
  bool kill_orphans = false;

  std::string rules_file;

  std::string chain;
  std::string on_withheld;
  std::string metrics_file;
};

inline bool reads_live_devices(const Config& config) {
  return config.sys_root.empty();
}

inline bool sends_datagrams(const Config& config) {
  return config.subnet_queries.value_or(reads_live_devices(config));
}

inline bool is_ignored(const Config& config, const std::string& port) {
  const auto setting = config.ports.find(port);
  return setting != config.ports.end() && setting->second.ignore;
}

// What the command line or plugstack.conf said. For an empty member, the environment or the default
// applies.
struct ConfigSource {
  std::string path;
  std::string node;
};

// An error names the file, the line and the cause. Only the default file may be missing.
Result<Config> load_config(const ConfigSource& source);

}  // namespace stepmortem
