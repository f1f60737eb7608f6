#include "common/config/slurm_command.h"

#include <cerrno>
#include <cstdlib>

#include "common/base/child.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"

namespace stepmortem {

std::vector<std::string> program_environment(const Config& config) {
  std::vector<std::string> environment = {
      "SLURMD_NODENAME=" + config.node,
      format("PATH={}:/usr/sbin:/usr/bin:/sbin:/bin", config.slurm_bin_dir)};
  const char* inherited = std::getenv("SLURM_CONF");
  if (!config.slurm_conf.empty() || inherited) {
    environment.push_back("SLURM_CONF=" +
                          (config.slurm_conf.empty() ? inherited : config.slurm_conf));
  }
  return environment;
}

Result<std::string> run_slurm_command(const Config& config, const std::string& program,
                                      std::vector<std::string> arguments, Deadline deadline) {
  const auto command = format("{} {}", program, arguments.front());
  arguments.insert(arguments.begin(), format("{}/{}", config.slurm_bin_dir, program));
  auto environment = program_environment(config);
  environment.emplace_back("SLURM_TIME_FORMAT=%s");
  environment.emplace_back("SCONTROL_ALL=1");  // Nodes of hidden partitions too.
  auto child = start_program(arguments, environment);
  if (!child) return child.error();
  const auto status = child->wait(deadline);
  if (!status) return Error{format("{} did not return in time", command), ETIMEDOUT};
  if (*status != 0) {
    return Error{format("{} {}: {}", command, describe_wait_status(*status),
                        trim(child->output()).substr(0, 300))};
  }
  if (child->output_was_cut()) return Error{format("{} printed too much", command)};
  return std::move(child->output());
}

}  // namespace stepmortem
