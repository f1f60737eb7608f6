#include "common/config/cluster_name.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

// Slurm's packages use the first path, and a configless slurmd keeps its copy at the second.
constexpr const char* kUsualFiles[] = {"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"};
constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr int kDeepestInclude = 4;

// This does not use split_config(), which refuses some of what Slurm accepts, such as a lone quote.
std::string read_cluster_name(const std::string& path, int depth = 0) {
  const auto text = read_file(path, kLargestFile).value_or("");
  std::string name;
  for (auto line : split(text, '\n')) {
    line = trim(line.substr(0, line.find('#')));
    const auto key = line.substr(0, line.find_first_of(" \t="));
    const auto rest =
        words(line.substr(std::min(line.find_first_not_of(" \t=\"", key.size()), line.size())));
    if (rest.empty()) continue;
    const std::string value(rest[0].substr(0, rest[0].find('"')));
    if (equal_ignoring_case(key, "ClusterName")) name = value;
    if (name.empty() && equal_ignoring_case(key, "Include") && depth < kDeepestInclude)
      name = read_cluster_name(starts_with(value, "/") ? value : folder_of(path) + "/" + value,
                               depth + 1);
  }
  return name;
}

// The answer is kept in RunDir, so that the controller is asked only once in a boot.
std::string ask_for_cluster_name(const Config& config) {
  const auto kept = format("{}/cluster.{}", config.run_dir, config.node);
  const bool may_keep = bool(check_trusted_directory(config.run_dir));
  if (auto name = may_keep ? read_attribute(kept) : std::nullopt) return *name;
  auto settings =
      read_slurm_settings(config, Deadline::after(std::chrono::seconds(2))).value_or({});
  const std::string& name = settings["ClusterName"];
  if (may_keep && !name.empty()) static_cast<void>(replace_file(kept, name, 0644));
  return name;
}

}  // namespace

Result<std::string> find_cluster_name(const Config& config) {
  if (!config.cluster_name.empty()) return config.cluster_name;
  const auto named = named_slurm_conf(config);
  std::string name = named.empty() ? "" : read_cluster_name(named);
  for (const char* file : kUsualFiles) {
    if (named.empty() && name.empty()) name = read_cluster_name(file);
  }
  if (named.empty() && name.empty()) name = ask_for_cluster_name(config);
  if (name.empty() || contains(name, "/") || starts_with(name, "."))
    return Error{"the name of this cluster is not known; set SlurmConf or ClusterName"};
  return in_lower_case(name);
}

}  // namespace stepmortem
