// Talks to Slurm through its commands, because a program that links libslurm breaks when Slurm is
// upgraded.
#pragma once

#include "common/base/child.h"
#include "common/config/config.h"

namespace stepmortem {

// Runs one of Slurm's commands from SlurmBinDir against the configured cluster, and returns its
// output, in which times are seconds since the epoch. If SlurmBinDir lacks the command, a caller
// other than root gets the one on its PATH.
Result<std::string> run_slurm_command(const Config& config, const std::string& program,
                                      std::vector<std::string> arguments, Deadline deadline);

// This is the same command, for a caller that does other work while it runs.
ChildTask slurm_command_task(const Config& config, const std::string& program,
                             std::vector<std::string> arguments, Duration time_limit);

// Returns SlurmConf, or else SLURM_CONF, or "" if Slurm is to find its own configuration.
std::string named_slurm_conf(const Config& config);

// Returns the environment for Slurm's commands and the site's programs. Slurm gives a health check
// almost none.
std::vector<std::string> program_environment(const Config& config);

// True if a node in this state, as sinfo's StateComplete gives it, is out of service, so that its
// reason counts. Without accounting, Slurm 23.11 to 25.11 leave the old reason on a node that is
// back in service.
bool is_held_for_a_reason(std::string_view state);

// The output of "scontrol show config", by key.
using SlurmSettings = std::map<std::string, std::string>;
Result<SlurmSettings> read_slurm_settings(const Config& config, Deadline deadline);

}  // namespace stepmortem
