#include "healthcheck/drain/budget.h"

#include <algorithm>
#include <cerrno>

#include "healthcheck/drain/node_state.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// This is about the time from one node's reading of the table until its drain takes effect.
constexpr Duration kJitterPerNode = 40ms;
constexpr Duration kLongestJitter = 15s;
// In a smaller cluster, all nodes together read the table in about a second.
constexpr std::size_t kLargeCluster = 500;
constexpr Duration kPromptAnswer = 500ms;
constexpr unsigned kMostDoublings = 5;

// The time that a cheap request takes shows how many expensive ones are queued. The allowed time
// doubles with each refusal, so that a controller that is always slow is still asked in the end.
Result<void> check_controller_load(const DrainState& state, Cluster& cluster) {
  const Duration asked = cluster.now();
  if (const auto node = cluster.read_this_node(); !node) return node.error();
  const Duration allowed_delay = kPromptAnswer * (1U << std::min(state.refusals, kMostDoublings));
  if (cluster.now() - asked > allowed_delay) return Error{"the controller is busy", EBUSY};
  return {};
}

}  // namespace

Result<bool> drain_limit_can_bind(const Config& config, DrainState& state, Cluster& cluster) {
  if (config.max_drain.is_percent && config.max_drain.amount >= 100) return false;
  const auto binds = [&] {
    return allowed_drains(config.max_drain, state.cluster_size) < state.cluster_size;
  };
  // The saved size is never trusted to skip the count, because the cluster may have grown.
  if (binds()) return true;
  const auto size = cluster.count_nodes();
  if (!size) return size.error();
  state.cluster_size = *size;
  return binds();
}

bool is_large_cluster(const DrainState& state) {
  return state.cluster_size >= kLargeCluster;
}

Result<NodeTable> read_table_with_jitter(DrainState& state, Cluster& cluster) {
  const auto window =
      std::min(kJitterPerNode * static_cast<long>(state.cluster_size), kLongestJitter);
  cluster.wait(std::chrono::duration_cast<Duration>(window * cluster.random_share()));
  if (is_large_cluster(state)) {
    if (const auto load_is_low = check_controller_load(state, cluster); !load_is_low)
      return load_is_low.error();
  }
  auto table = cluster.read_all_nodes();
  if (table) state.cluster_size = table->node_count;
  return table;
}

void back_off(DrainState& state, Cluster& cluster) {
  const unsigned most = 1U << std::min(++state.refusals, kMostDoublings);
  state.runs_to_skip = 1 + static_cast<unsigned>(cluster.random_share() * most);
}

}  // namespace stepmortem
