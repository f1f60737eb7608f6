// Runs all checks on an observation, and hands their result to the drain policy. Both functions are
// pure.
#pragma once

#include <vector>

#include "common/findings/finding.h"
#include "healthcheck/checks/checks.h"
#include "healthcheck/drain/policy.h"

namespace stepmortem {

// The values are the exit codes of --check-only.
enum class Status { kOk, kWarn, kFail, kUnknown };
constexpr auto names_of(Status /*any*/) {
  return std::array{"ok", "warn", "fail", "unknown"};
}

struct CheckResult {
  Status status = Status::kOk;
  std::vector<Finding> findings;    // The worst comes first.
  std::vector<std::string> unread;  // These parts could not be read, which blocks an undrain.
  std::vector<std::string> notes;   // These sources are absent, which is no fault.
};

CheckResult run_checks(const Config& config, const Observation& seen, const SavedState& saved);
// Turns each finding of severity fail into a Fault. The returned value keeps references to the
// three parts of `input`, so they must outlive it.
DrainInput to_drain_input(const CheckResult& result, const CheckInput& input);

}  // namespace stepmortem
