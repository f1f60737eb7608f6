// The checks of `stepmortem doctor`, which tells whether a node is set up right.
#pragma once

#include <vector>

#include "common/config/config.h"
#include "common/config/slurm_command.h"

namespace stepmortem {

// One thing about the set-up, and how it was found.
struct Diagnosis {
  Severity severity = Severity::kInfo;
  std::string topic;
  std::string seen;
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

// Each only looks.
void diagnose_plugin(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_health_program(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_gate(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_annotate(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_user_queries(const Config& config, Diagnoses& found);
// For a node that runs no jobs: whether it can read them, and submit them with --stepmortem.
void diagnose_login_node(const Config& config, SlurmSettings& slurm, Diagnoses& found);
// Asks one other node for its report.
void diagnose_remote_command(const Config& config, Diagnoses& found);
void diagnose_recorder(const Config& config, Diagnoses& found);
void diagnose_folders(const Config& config, Diagnoses& found);
void diagnose_witnesses(const Config& config, Diagnoses& found);

// Adds a failure if a program that reads `file` (the default one if empty) does not read ours.
void compare_config_files(const Config& config, std::string_view program, const std::string& file,
                          Diagnoses& found);
// Of any script. Empty if it cannot be read.
std::string without_comments(const std::string& path);
// In a script that runs one of our programs. Empty for the default.
std::string config_named_in(std::string_view script);
bool is_plugin_listed(const Config& config, SlurmSettings& slurm);

// Of the installation that this program belongs to.
std::string installed_path(std::string_view below_prefix);

}  // namespace stepmortem
