#pragma once

#include <string>
#include <vector>

#include "cli/summary/steps.h"
#include "common/findings/finding.h"

namespace stepmortem {

struct Verdict {
  Blame blame = Blame::kUnknown;
  std::string summary;
  std::string next;
  // The summaries of the findings that it rests on.
  std::vector<std::string> evidence;
};

// A dead slurmstepd in any run of a requeued job decides; otherwise the last run does.
Verdict reach_verdict(const std::vector<Step>& steps, const std::vector<Finding>& findings);

}  // namespace stepmortem
