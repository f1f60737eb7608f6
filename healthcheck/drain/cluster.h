// All that the drain policy knows of the world beyond its node. After a failed drain or undrain,
// the change may still happen later.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// A node as the controller has it.
struct NodeRecord {
  std::string name;
  std::vector<std::string> states;  // "IDLE+DRAIN" in pieces.
  std::string reason;
  std::int64_t reason_time = 0;
};

struct NodeTable {
  std::size_t node_count = 0;
  std::vector<NodeRecord> with_reason;
};

class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual Result<NodeRecord> read_this_node() = 0;
  // Costs the controller time in proportion to the cluster's size.
  virtual Result<NodeTable> read_all_nodes() = 0;
  // Those that are in a partition, which is cheap to ask. At least one.
  virtual Result<std::size_t> count_nodes() = 0;
  virtual Result<void> drain(const std::string& reason) = 0;
  virtual Result<void> undrain() = 0;
  // "Prolog" or "Epilog", if one has failed on this node since that wall time. Otherwise empty.
  virtual Result<std::string> find_failed_hook(Duration since) = 0;

  virtual Duration now() = 0;  // The node's uptime.
  virtual Duration wall_clock() = 0;
  // Shorter than asked if the run's deadline demands it.
  virtual void wait(Duration span) = 0;
  // From 0 up to, and not including, 1.
  virtual double random_share() = 0;
};

}  // namespace stepmortem
