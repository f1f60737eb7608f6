#include "common/config/slurm_command.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/child.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// A user may have brought this program to a cluster that has Slurm elsewhere. Root runs only what
// the configuration names.
std::optional<std::string> find_on_users_path(const Config& config, const std::string& program) {
  const auto is_in = [&](std::string_view folder) {
    return starts_with(folder, "/") && access(format("{}/{}", folder, program).c_str(), X_OK) == 0;
  };
  const char* path = std::getenv("PATH");
  if (geteuid() == 0 || !path || is_in(config.slurm_bin_dir)) return std::nullopt;
  const auto folders = split(path, ':');
  const auto* folder = first_of(folders, is_in);
  return folder ? std::optional(std::string(*folder)) : std::nullopt;
}

}  // namespace

std::string named_slurm_conf(const Config& config) {
  const char* inherited = std::getenv("SLURM_CONF");
  return config.slurm_conf.empty() && inherited ? inherited : config.slurm_conf;
}

std::vector<std::string> program_environment(const Config& config) {
  std::vector<std::string> environment = {
      "SLURMD_NODENAME=" + config.node,
      format("PATH={}:/usr/sbin:/usr/bin:/sbin:/bin", config.slurm_bin_dir)};
  if (const auto file = named_slurm_conf(config); !file.empty())
    environment.push_back("SLURM_CONF=" + file);
  // The first two lead to a configless controller and its credentials. The others set the time
  // zone.
  for (const char* name : {"SLURM_CONF_SERVER", "SLURM_SACK_SOCKET", "TZ", "TZDIR"}) {
    if (const char* value = std::getenv(name)) environment.push_back(format("{}={}", name, value));
  }
  return environment;
}

ChildTask slurm_command_task(const Config& config, const std::string& program,
                             std::vector<std::string> arguments, Duration time_limit) {
  const auto command = format("{} {}", program, arguments.front());
  const auto users_folder = find_on_users_path(config, program);
  arguments.insert(arguments.begin(),
                   format("{}/{}", users_folder.value_or(config.slurm_bin_dir), program));
  auto environment = program_environment(config);
  environment.emplace_back("SLURM_TIME_FORMAT=%s");
  environment.emplace_back("SCONTROL_ALL=1");  // This includes hidden partitions' nodes.
  // A module that puts Slurm on the PATH often puts its libraries here.
  if (const char* libraries = std::getenv("LD_LIBRARY_PATH"); libraries && users_folder)
    environment.push_back(format("LD_LIBRARY_PATH={}", libraries));
  return program_task(command, time_limit, std::move(arguments), std::move(environment));
}

Result<std::string> run_slurm_command(const Config& config, const std::string& program,
                                      std::vector<std::string> arguments, Deadline deadline) {
  const auto task = slurm_command_task(config, program, std::move(arguments), deadline.remaining());
  Child child(task);
  const auto done = child.wait();
  if (done) return std::move(child.output());
  if (done.error().code != ETIMEDOUT) return done.error();
  return Error{format("{} did not return in time", task.name), ETIMEDOUT};
}

bool is_held_for_a_reason(std::string_view state) {
  constexpr std::string_view kHeld[] = {"down", "drain", "fail", "reboot"};
  return any_of(split(state, '+'), [&](std::string_view flag) {
    return any_of(kHeld, [&](std::string_view start) { return starts_with(flag, start); });
  });
}

Result<SlurmSettings> read_slurm_settings(const Config& config, Deadline deadline) {
  const auto text = run_slurm_command(config, "scontrol", {"show", "config"}, deadline);
  if (!text) return text.error();
  SlurmSettings settings;
  for (auto line : split(*text, '\n')) {
    const auto name = trim(take_field(line, '='));
    settings.emplace(name, trim(line));
  }
  return settings;
}

}  // namespace stepmortem
