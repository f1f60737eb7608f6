// Sums up the tasks of a job array by the cause of their end.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "cli/sources/unrecorded_jobs.h"
#include "cli/summary/summary.h"
#include "common/config/config.h"

namespace stepmortem {

struct ArrayCause {
  Verdict verdict;  // The verdict of the first of these tasks.
  std::set<long> tasks;
  std::set<std::string> nodes;
  // Without a record, the blame is unknown even for a task that runs or has completed.
  bool has_failed = false;
};

// All tasks that failed ran on this node, and others passed without it.
struct FailingNode {
  std::string node;
  std::size_t failed = 0, passed_there = 0, passed_elsewhere = 0;
  std::set<std::string> other_nodes;
};

struct ArraySummary {
  // Causes that are nobody's fault come last, and otherwise the commonest comes first.
  std::vector<const ArrayCause*> causes_in_order() const;

  std::uint32_t job = 0;
  std::string name;
  std::set<long> recorded, unrecorded;  // These tasks are among the causes.
  std::map<std::tuple<Blame, std::string, std::string>, ArrayCause> causes;
  std::optional<FailingNode> failing_node;
  bool is_from_archive = false;        // The archive lacks most tasks that ended well.
  bool lacks_forgotten_tasks = false;  // Slurm's part comes from the controller alone.
};

// Returns nothing if `job` is not an array, or none of its tasks has a record.
std::optional<ArraySummary> summarize_array(const Config& config, std::uint32_t job,
                                            std::optional<std::int64_t> owner);

// Adds what only Slurm knows: the tasks without a record, and where tasks passed. It leaves `array`
// empty if `job` is no array, or none of its tasks has begun.
void add_slurms_tasks(std::uint32_t job, const SlurmJobs& slurm, UnrecordedJobs& unrecorded,
                      const MissingRecord& missing, std::optional<ArraySummary>& array);

}  // namespace stepmortem
