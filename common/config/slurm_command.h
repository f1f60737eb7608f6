// Talks to Slurm through its commands, which outlast an upgrade, unlike libslurm.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Runs one of Slurm's commands from SlurmBinDir against the configured cluster, and returns its
// output, in which times are seconds since the epoch.
Result<std::string> run_slurm_command(const Config& config, const std::string& program,
                                      std::vector<std::string> arguments, Deadline deadline);

// SlurmConf, or else SLURM_CONF. Empty if Slurm is left to its own search.
std::string named_slurm_conf(const Config& config);

// For Slurm's commands and the site's programs. Slurm gives a health check next to none.
std::vector<std::string> program_environment(const Config& config);

// Whether a node in this state, as sinfo's StateComplete gives it, has a reason to be there.
// Without accounting, Slurm 23.11 to 25.11 leave the old reason on a node that is back in service.
bool is_held_for_a_reason(std::string_view state);

// What "scontrol show config" says.
using SlurmSettings = std::map<std::string, std::string>;
Result<SlurmSettings> read_slurm_settings(const Config& config, Deadline deadline);

}  // namespace stepmortem
