#pragma once

#include <map>
#include <vector>

#include "common/config/config.h"

namespace stepmortem {

// One thing about the set-up, and how it was found.
struct Diagnosis {
  Severity severity = Severity::kInfo;
  std::string topic;
  std::string seen;
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

// What "scontrol show config" says.
using SlurmSettings = std::map<std::string, std::string>;
Result<SlurmSettings> read_slurm_settings(const Config& config);

// Each only looks.
void diagnose_plugin(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_health_program(const Config& config, SlurmSettings& slurm, Diagnoses& found);
void diagnose_recorder(const Config& config, Diagnoses& found);
void diagnose_folders(const Config& config, Diagnoses& found);
void diagnose_witnesses(const Config& config, Diagnoses& found);

// Adds a failure if a program that reads `file` (the default one if empty) does not read ours.
void compare_config_files(const Config& config, std::string_view program, const std::string& file,
                          Diagnoses& found);
// Of the installation that this program belongs to.
std::string installed_path(std::string_view below_prefix);

}  // namespace stepmortem
