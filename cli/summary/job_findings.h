#pragma once

#include <cstdint>
#include <vector>

#include "cli/summary/crashes.h"
#include "cli/summary/steps.h"
#include "common/findings/finding.h"

namespace stepmortem {

// What went wrong, with like findings of several nodes merged. Each has the fields "nodes" and
// "restart". Failures of tasks come in the order in which they happened.
std::vector<Finding> judge_job(std::uint32_t job, const std::vector<Step>& steps,
                               const std::vector<Crash>& crashes);

}  // namespace stepmortem
