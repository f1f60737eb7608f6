// The checks of `stepmortem doctor`, which tells whether a node is set up right.
#pragma once

#include <vector>

#include "common/config/config.h"
#include "common/config/slurm_command.h"

namespace stepmortem {

// The result of one check. The doctor prints kInfo as "ok", and exits 1 if any is kFail.
struct Diagnosis {
  Severity severity = Severity::kInfo;
  std::string topic;
  std::string seen;
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

// Each of these appends its results to `found`, and changes nothing on the node.
void diagnose_plugin(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_health_program(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_gate(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_annotate(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_user_queries(const Config& config, Diagnoses& found);
// Checks that a node which runs no jobs can read the archive, and submit jobs with --stepmortem.
void diagnose_login_node(const Config& config, SlurmSettings& slurm, Diagnoses& found);
// Tests RemoteCommand by asking one other node for its health report.
void diagnose_remote_command(const Config& config, Diagnoses& found);
void diagnose_recorder(const Config& config, Diagnoses& found);
void diagnose_folders(const Config& config, Diagnoses& found);
void diagnose_sources(const Config& config, Diagnoses& found);

// Adds a failure if `program` reads another configuration file than this command does. An empty
// `file` means the default one.
void compare_config_files(const Config& config, std::string_view program, const std::string& file,
                          Diagnoses& found);
// Returns a script's text without its comments, or nothing if it cannot be read.
std::string without_comments(const std::string& path);
// Returns the file that a script names by --config or STEPMORTEM_CONF, or "" if it names none.
std::string config_named_in(std::string_view script);
bool is_plugin_listed(const Config& config, SlurmSettings& slurm);

// Returns a path under the prefix in which this program is installed.
std::string installed_path(std::string_view below_prefix);

}  // namespace stepmortem
