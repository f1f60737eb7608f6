#include "cli/sources/array_tasks.h"

#include <array>
#include <tuple>
#include <utility>

#include "cli/sources/job_search.h"
#include "common/base/hostlist.h"
#include "common/events/trouble.h"

namespace stepmortem {
namespace {

// Each output is read in a child of its own. The other tasks are grouped by how they ended.
constexpr std::size_t kMostOutputsRead = 20;

void add_task(long number, const Summary& task, ArraySummary& array) {
  const Verdict& verdict = task.verdict;
  ArrayCause& cause = array.causes[{verdict.blame, verdict.kind, verdict.gist}];
  if (cause.tasks.empty()) cause.verdict = verdict;
  cause.has_failed |= task.has_record || task.state == StepState::kFailed;
  cause.tasks.insert(number);
  cause.nodes.insert(task.nodes.begin(), task.nodes.end());
  (task.has_record ? array.recorded : array.unrecorded).insert(number);
  array.name = task.name;
}

long number_of(const SlurmJob& task) {
  return parse_job_name(task.alias).value_or({}).part;
}

// A cancel or a preemption says nothing about a node.
bool is_failed_task(const SlurmJob& task) {
  return has(std::array{SlurmState::kFailed, SlurmState::kOutOfMemory, SlurmState::kTimeout,
                        SlurmState::kNodeFail},
             task.state());
}

std::optional<FailingNode> find_failing_node(const std::vector<const SlurmJob*>& tasks) {
  std::map<std::string, std::size_t> failures;
  FailingNode found;
  for (const SlurmJob* task : tasks) {
    if (!is_failed_task(*task)) continue;
    ++found.failed;
    for (const auto& node : expand_hostlist(task->nodes)) ++failures[node];
  }
  erase_if(failures, [&](const auto& node) { return node.second < found.failed; });
  if (failures.size() != 1) return std::nullopt;
  found.node = failures.begin()->first;
  for (const SlurmJob* task : tasks) {
    if (task->state() != SlurmState::kCompleted) continue;
    auto nodes = expand_hostlist(task->nodes);
    const bool ran_there = nodes.count(found.node) > 0;
    ++(ran_there ? found.passed_there : found.passed_elsewhere);
    if (!ran_there) found.other_nodes.merge(nodes);
  }
  // One failure has to be somewhere, and so have a few among many tasks that passed there.
  if (found.failed < 2 || found.passed_elsewhere < 2 || found.passed_there >= found.failed)
    return std::nullopt;
  return found;
}

}  // namespace

std::vector<const ArrayCause*> ArraySummary::causes_in_order() const {
  auto order = transformed(causes, [](const auto& entry) { return &entry.second; });
  sort_by(
      order,
      [](const ArrayCause* one) {
        return std::tuple(is_trouble(one->verdict.blame) && one->has_failed, one->tasks.size());
      },
      std::greater<>());
  return order;
}

std::optional<ArraySummary> summarize_array(const Config& config, std::uint32_t job,
                                            std::optional<std::int64_t> owner) {
  ArraySummary array{job};
  array.is_from_archive = !config.archive_dir.empty();
  // Errors have already been printed, and the tasks that could be read are still worth showing.
  static_cast<void>(search_array(config, job, owner, [&](const Summary& task) {
    add_task(task.array_task.value_or(0), task, array);
  }));
  if (array.causes.empty()) return std::nullopt;
  return array;
}

void add_slurms_tasks(std::uint32_t job, const SlurmJobs& slurm, UnrecordedJobs& unrecorded,
                      const MissingRecord& missing, std::optional<ArraySummary>& array) {
  std::vector<const SlurmJob*> tasks;
  for (const auto& [id, task] : slurm.by_id) {
    if (starts_with(task.alias, format("{}_", job)) && task.has_begun()) tasks.push_back(&task);
  }
  if (tasks.empty()) return;
  sort_by(tasks, [](const SlurmJob* task) { return task->started(); });
  if (!array) array = ArraySummary{job};
  array->lacks_forgotten_tasks = !slurm.answered.accounting;
  std::set<long> known;
  for (const SlurmJob* task : tasks) known.insert(number_of(*task));
  // A task that Slurm has forgotten may have failed on another node.
  if (includes(known, array->recorded)) array->failing_node = find_failing_node(tasks);
  // With records at hand, the table is of those, and of the failures that they lack.
  const bool has_records = !array->recorded.empty();
  std::size_t outputs_read = 0;
  for (const SlurmJob* task : tasks) {
    const long number = number_of(*task);
    if (array->recorded.count(number) > 0 || (has_records && !is_failed_task(*task))) continue;
    const bool reads_output = is_failed_task(*task) && ++outputs_read <= kMostOutputsRead;
    add_task(number,
             reads_output ? unrecorded.summarize(*task, "", missing)
                          : unrecorded.summarize_briefly(*task, missing),
             *array);
  }
}

}  // namespace stepmortem
