#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/summary/crashes.h"
#include "cli/summary/steps.h"
#include "cli/summary/verdict.h"

namespace stepmortem {

struct Summary {
  std::uint32_t job = 0;
  std::optional<std::int64_t> uid;
  std::string user;
  std::string alias;  // "42_7" or "42+1", for a part of an array or heterogeneous job.
  StepState state = StepState::kCompleted;  // The worst of its steps'.
  Duration last_seen{};

  Verdict verdict;
  std::vector<Finding> findings;
  std::vector<Crash> crashes;
  std::vector<Step> steps;
  std::vector<std::string> notes;  // What was lost, cut or not seen.
};

// A pure function of one job's events, into which the result points.
Summary summarize(std::uint32_t job, const Events& events);

}  // namespace stepmortem
