// Judges whether a step depended on the port, GPU, memory or disk that a finding is about.
#pragma once

#include "cli/findings/job_finding.h"
#include "cli/record/node_step.h"

namespace stepmortem {

Use judge_use(const JobFinding& finding, const NodeStep& node_step);

// This says what the job lost with a port that was down from its start to its end.
enum class Need { kNone, kNamedByJob, kOnlyPort };
Need judge_dead_port(const PortUse& port, const NodeStep& node_step);

}  // namespace stepmortem
