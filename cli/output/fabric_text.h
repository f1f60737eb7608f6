#pragma once

#include <vector>

#include "cli/output/page.h"
#include "cli/summary/steps.h"

namespace stepmortem {

// Each node's ports during the job's last run, with like nodes on one line.
void add_fabric(const std::vector<Step>& steps, Page& page);

}  // namespace stepmortem
