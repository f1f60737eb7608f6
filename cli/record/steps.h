// Puts each step together from what its nodes recorded.
#pragma once

#include <set>

#include "cli/record/node_step.h"

namespace stepmortem {

// One run of one step, on all its nodes.
struct Step {
  std::string name;
  int restart = 0;
  StepState state = StepState::kCompleted;
  Duration started{};
  Duration last_seen{};
  std::vector<NodeStep> node_steps;
};

// In order of run and start. The parts are of one job, and in order of their start.
std::vector<Step> assemble_steps(std::vector<NodeStep> node_steps);

// Whether slurmstepd gave up before it had started any.
bool launched_no_task(const NodeStep& node_step);

// False if it was cut off by a reboot on all its nodes, at a time that nothing recorded.
bool has_known_end(const Step& step);

// Not the batch, extern or interactive step.
bool is_sruns(const Step& step);

// Whether its tasks are mpirun's daemons or torchrun, which start the program's own ranks.
bool runs_a_launcher(const Step& step);

// "rank 3", "ranks 0-2".
std::string describe_ranks(const std::set<long>& ranks);
// "rank 3 on cn7". A set that is empty is left out.
std::string describe_ranks_on(const std::set<long>& ranks, const std::set<std::string>& nodes);

// As sacct lists them: batch, extern, 2, 10.
std::vector<std::string> in_step_order(std::vector<std::string> names);
// "batch,0-2,10".
std::string describe_steps(const std::set<std::string>& names);
// "n[1-2]".
std::string nodes_of(const Step& step);

}  // namespace stepmortem
