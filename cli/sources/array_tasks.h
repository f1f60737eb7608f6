// Sums up the tasks of a job array by the cause of their end.
#pragma once

#include "cli/summary/summary.h"
#include "common/config/config.h"

namespace stepmortem {

struct ArrayCause {
  Verdict verdict;  // Of the first of its tasks.
  std::set<long> tasks;
  std::set<std::string> nodes;
};

struct ArraySummary {
  std::uint32_t job = 0;
  std::string name;
  std::size_t task_count = 0;      // That have a record.
  std::vector<ArrayCause> causes;  // The commonest first, and those that are nobody's fault last.
  bool is_from_archive = false;    // Which lacks most tasks that ended well.
};

// Nothing if no task of such an array has a record.
std::optional<ArraySummary> summarize_array(const Config& config, std::uint32_t job,
                                            std::optional<std::int64_t> owner);

}  // namespace stepmortem
