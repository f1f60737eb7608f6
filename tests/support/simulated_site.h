// Runs the product's drain policy on a simulated clock, against a model of slurmctld's node table.
#pragma once

#include <functional>
#include <random>
#include <vector>

#include "healthcheck/drain/policy.h"

namespace stepmortem::test {

enum class Request { kReadNode, kReadPartitions, kReadTable, kUpdate };

struct SimulatedSite {
  explicit SimulatedSite(std::size_t nodes, unsigned seed = 1);

  // These two change a node as `scontrol update` does, whoever asks.
  void drain(std::size_t node, const std::string& reason);
  void undrain(std::size_t node);
  bool is_drained(std::size_t node) const;
  std::size_t count_drained() const;

  Config config;
  Duration now = std::chrono::hours(1000);
  std::vector<NodeRecord> records;
  std::mt19937 random;

  // By default time passes at once, and each request takes effect and is answered.
  std::function<void(Duration)> sleep;
  std::function<Result<void>(Request, const std::function<void()>& effect)> deliver;
  std::function<void()> on_probe = [] {};
};

Fault link_down(const std::string& port = "mlx5_0:1");
// Returns the fault that every node sees while the subnet manager fails over.
Fault group_lost();

class SimulatedNode final : public Cluster {
 public:
  SimulatedNode(SimulatedSite& site, std::size_t index) : site_(site), index_(index) {}

  // Simulates one run of the health check.
  Outcome run();
  void reboot(bool diskless);

  std::vector<Fault> faults;
  bool adapter_visible = true;
  bool chain_passes = true;
  DrainState state;
  DrainHistory history;

 private:
  DrainInput probe();

  Result<NodeRecord> read_this_node() override;
  Result<NodeTable> read_all_nodes() override;
  Result<std::size_t> count_nodes() override;
  Result<void> drain(const std::string& reason) override;
  Result<void> undrain() override;
  Result<std::string> find_failed_hook(Duration /*since*/) override { return std::string(); }
  Duration now() override { return site_.now - booted_; }
  Duration wall_clock() override { return site_.now; }
  void wait(Duration span) override { site_.sleep(span); }
  double random_share() override { return std::uniform_real_distribution<>()(site_.random); }

  template <typename Answer>
  Result<Answer> ask(Request request, std::function<Answer()> answer);

  SimulatedSite& site_;
  std::size_t index_;
  Duration booted_{};
};

}  // namespace stepmortem::test
