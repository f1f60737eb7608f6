// Puts each step together from what its nodes recorded.
#pragma once

#include <set>

#include "cli/record/node_step.h"

namespace stepmortem {

// This is one run of one step, on all its nodes.
struct Step {
  std::string name;
  int restart = 0;
  StepState state = StepState::kCompleted;
  Duration started{};
  Duration last_seen{};
  std::vector<NodeStep> node_steps;
};

// Returns the steps in order of run and start. `node_steps` must belong to one job, and be in order
// of their start.
std::vector<Step> assemble_steps(std::vector<NodeStep> node_steps);

// Returns whether slurmstepd gave up before it had started any task.
bool launched_no_task(const NodeStep& node_step);

// Returns false if a reboot cut the step off on all its nodes, because nothing recorded when.
bool has_known_end(const Step& step);

// A step that starts after this time, by any node's clock, follows this one. One that starts
// earlier runs beside it.
Duration time_to_follow(const Step& step, Duration skew);

// Returns true for a numbered step, and false for the batch, extern and interactive steps.
bool is_sruns(const Step& step);

// Returns whether the step's tasks are a launcher, such as mpirun's daemons or torchrun, which
// starts the program's own ranks.
bool runs_a_launcher(const Step& step);

// Returns a text such as "rank 3" or "ranks 0-2".
std::string describe_ranks(const std::set<long>& ranks);
// Returns a text such as "rank 3 on cn7". A set that is empty is left out.
std::string describe_ranks_on(const std::set<long>& ranks, const std::set<std::string>& nodes);

// Sorts the names as sacct lists them: batch, extern, 2, 10.
std::vector<std::string> in_step_order(std::vector<std::string> names);
// Returns a text such as "batch,0-2,10".
std::string describe_steps(const std::set<std::string>& names);
// Returns a hostlist such as "n[1-2]".
std::string nodes_of(const Step& step);

}  // namespace stepmortem
