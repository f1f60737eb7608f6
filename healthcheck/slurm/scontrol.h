// Talks to the real cluster through Slurm's commands. Unlike libslurm, they keep working when Slurm
// is upgraded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "healthcheck/drain/cluster.h"

namespace stepmortem {

class ScontrolCluster final : public Cluster {
 public:
  ScontrolCluster(const Config& config, Deadline deadline) : config_(config), deadline_(deadline) {}

  Result<NodeRecord> read_this_node() override;
  Result<NodeTable> read_all_nodes() override;
  Result<std::size_t> count_nodes() override;
  Result<void> drain(const std::string& reason) override;
  Result<void> undrain() override;
  Result<std::string> find_failed_hook(Duration since) override;

  Duration now() override { return uptime(); }
  Duration wall_clock() override { return wall_time(); }
  void wait(Duration span) override;
  double random_share() override;

  // Asks the node's own slurmstepds, and not the controller.
  Result<std::vector<std::string>> read_running_jobs();

 private:
  Result<std::string> run(std::string_view program, std::vector<std::string> arguments);
  Result<void> update(std::vector<std::string> changes);

  const Config& config_;
  Deadline deadline_;
};

// Parses the output of `scontrol show node`, whose times must be in seconds since 1970.
std::vector<NodeRecord> parse_node_records(std::string_view output);

}  // namespace stepmortem
