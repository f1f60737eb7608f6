// A week of jobs on a made-up cluster, some of whose nodes are lemons. docs/fleet.md has the model.
#pragma once

#include "cli/commands/top/suspects.h"

namespace stepmortem::test {

struct SimulatedJob {
  std::int64_t uid = 0;
  std::set<std::string> nodes;
  bool has_failed = false;
};

struct SimulatedWeek {
  SimulatedWeek(unsigned seed, int node_count, int job_count, int lemon_count);
  std::vector<Suspect> find_suspects() const;

  std::set<std::string> lemons;
  std::vector<SimulatedJob> jobs;
};

}  // namespace stepmortem::test
