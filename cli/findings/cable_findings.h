// Makes findings of what a job's nodes read of their switches' uplinks.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/steps.h"

namespace stepmortem {

// This holds the GUIDs of the switches that each node's ports are on.
using SwitchesOfNodes = std::map<std::string, std::set<std::string>>;

// The result is empty if no node saw a fault of an uplink, since it is then not needed.
SwitchesOfNodes find_switches_of_nodes(const std::vector<NodeStep>& node_steps);

// Returns one finding for each bad cable and each leaf without uplinks, however many nodes saw it.
std::vector<JobFinding> judge_cables(const std::vector<Step>& steps,
                                     const SwitchesOfNodes& switches);

}  // namespace stepmortem
