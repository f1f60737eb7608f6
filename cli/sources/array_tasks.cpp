#include "cli/sources/array_tasks.h"

#include "cli/sources/job_search.h"
#include "common/events/trouble.h"

namespace stepmortem {

std::optional<ArraySummary> summarize_array(const Config& config, std::uint32_t job,
                                            std::optional<std::int64_t> owner) {
  ArraySummary array{job};
  array.is_from_archive = !config.archive_dir.empty();
  std::map<std::tuple<Blame, std::string, std::string>, ArrayCause> causes;
  // Errors have already been printed, and the tasks that could be read are still worth showing.
  static_cast<void>(search_array(config, job, owner, [&](const Summary& task) {
    const Verdict& verdict = task.verdict;
    ArrayCause& cause = causes[{verdict.blame, verdict.kind, verdict.gist}];
    if (cause.tasks.empty()) cause.verdict = verdict;
    array.task_count += cause.tasks.insert(task.array_task.value_or(0)).second ? 1U : 0U;
    cause.nodes.insert(task.nodes.begin(), task.nodes.end());
    array.name = task.name;
  }));
  if (causes.empty()) return std::nullopt;
  array.causes = values_of(std::move(causes));
  sort_by(
      array.causes,
      [](const ArrayCause& one) {
        return std::pair(is_trouble(one.verdict.blame), one.tasks.size());
      },
      std::greater<>());
  return array;
}

}  // namespace stepmortem
