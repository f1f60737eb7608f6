// A week of jobs on a made-up cluster, some of whose nodes are lemons. docs/benchmarks.md has the
// models.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "cli/commands/top/suspects.h"

namespace stepmortem::test {

struct SimulatedWeek {
  // Any user may get any node.
  static SimulatedWeek of_shared_nodes(unsigned seed, int node_count, int job_count,
                                       int lemon_count);
  // Each node belongs to a group of one to three users, and a lemon fails nearly all of its jobs.
  static SimulatedWeek of_owned_nodes(unsigned seed, int node_count, int job_count,
                                      int lemon_count);

  std::vector<Suspect> find_suspects() const;

  std::set<std::string> lemons;
  std::vector<JobOutcome> jobs;  // Their ids count up from 1.
};

// Sums up how well the search did in several weeks. Each node of a group counts as named.
struct SearchScore {
  void add(const SimulatedWeek& week);
  double precision() const { return static_cast<double>(right) / static_cast<double>(named); }
  double recall() const { return static_cast<double>(right) / static_cast<double>(lemons); }

  std::size_t lemons = 0, named = 0, right = 0, weeks_with_suspects = 0;
  double worst_recall = 1;
};

}  // namespace stepmortem::test
