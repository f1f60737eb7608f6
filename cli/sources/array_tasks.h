// Sums up the tasks of a job array by the cause of their end.
#pragma once

#include "cli/summary/summary.h"
#include "common/config/config.h"

namespace stepmortem {

struct ArrayCause {
  Verdict verdict;  // The verdict of the first of these tasks.
  std::set<long> tasks;
  std::set<std::string> nodes;
};

struct ArraySummary {
  std::uint32_t job = 0;
  std::string name;
  std::size_t task_count = 0;  // Only tasks with a record are counted.
  // Causes that are nobody's fault come last, and otherwise the commonest comes first.
  std::vector<ArrayCause> causes;
  bool is_from_archive = false;  // The archive lacks most tasks that ended well.
};

// Returns nothing if `job` is not an array, or none of its tasks has a record.
std::optional<ArraySummary> summarize_array(const Config& config, std::uint32_t job,
                                            std::optional<std::int64_t> owner);

}  // namespace stepmortem
