// Follows a job's end back to its step. A failure after which the script went on did not end the
// job.
#pragma once

#include "cli/findings/run.h"
#include "cli/verdict/first_failure.h"

namespace stepmortem {

struct Tolerance {
  // Whether the finding is about a failure, or from the output, of such steps alone.
  bool covers(const JobFinding& finding) const;

  std::set<std::string> steps;
  Duration script_went_on_at{};  // A crash in the batch script before this was survived.
};

// `findings` are those of the run.
Tolerance find_tolerated(const Run& run, const FindingList& findings, Duration skew);

}  // namespace stepmortem
