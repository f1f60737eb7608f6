// The drain policy's only way to Slurm, to the clock and to random numbers. slurm/scontrol.h
// implements it for a real cluster, and tests/support/simulated_site.h for a simulated one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// A node's state as the controller reports it.
struct NodeRecord {
  std::string name;
  std::vector<std::string> states;  // Slurm's "IDLE+DRAIN" becomes {"IDLE", "DRAIN"}.
  std::string reason;
  std::int64_t reason_time = 0;
};

struct NodeTable {
  std::size_t node_count = 0;
  std::vector<NodeRecord> with_reason;
};

// If a read that an update depends on fails, the policy sends no update, and a later run tries
// again.
class Cluster {
 public:
  virtual ~Cluster() = default;

  // The policy calls this when a fault is due or we hold a drain, and again just before each
  // update. A healthy node calls it only every hour or two.
  virtual Result<NodeRecord> read_this_node() = 0;
  // The policy calls this only to count drains for MaxDrain: before a drain, and in the runs just
  // after it. It costs the controller time in proportion to the cluster's size.
  virtual Result<NodeTable> read_all_nodes() = 0;
  // Returns the number of nodes that are in a partition, which is at least one. This request is
  // cheap, and the policy skips read_all_nodes if MaxDrain covers that many nodes.
  virtual Result<std::size_t> count_nodes() = 0;
  // These two update the node, and drain() also replaces the reason of a drained node. An error
  // does not mean that nothing happened, because a stalled controller may apply the update later.
  // So the policy keeps reading the node's state in the following runs.
  virtual Result<void> drain(const std::string& reason) = 0;
  virtual Result<void> undrain() = 0;
  // The policy calls this before we end our drain or change its reason. It returns "Prolog" or
  // "Epilog" if one has failed on this node since that wall time, and the policy then leaves the
  // drain to an admin. An empty string lets the change go ahead.
  virtual Result<std::string> find_failed_hook(Duration since) = 0;

  virtual Duration now() = 0;  // Returns the node's uptime.
  virtual Duration wall_clock() = 0;
  // Sleeps before the table is read. It may sleep less than asked, to keep the run's deadline.
  virtual void wait(Duration span) = 0;
  // Returns a random number that is at least 0 and less than 1.
  virtual double random_share() = 0;
};

}  // namespace stepmortem
