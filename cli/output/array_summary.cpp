#include "cli/output/array_summary.h"

#include "cli/output/page.h"
#include "cli/summary/without_record.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

constexpr std::size_t kCausesShown = 8;
constexpr std::size_t kLongestListOfTasks = 40;

std::string gist_of(const ArrayCause& cause) {
  return cause.verdict.gist.empty() || cause.tasks.size() == 1 ? cause.verdict.summary
                                                               : cause.verdict.gist;
}

std::string shortened(std::string list, bool full) {
  if (!full && list.size() > kLongestListOfTasks)
    list = list.substr(0, list.rfind(',', kLongestListOfTasks)) + ",...";
  return list;
}

std::size_t count_tasks(const ArraySummary& array) {
  return array.recorded.size() + array.unrecorded.size();
}

std::string describe_tasks_of(const ArraySummary& array) {
  const auto tasks = count_of(count_tasks(array), "task");
  return array.unrecorded.empty() ? tasks + " with a record"
         : array.recorded.empty() ? tasks + " that began"
                                  : format("{}, {} with a record", tasks, array.recorded.size());
}

std::string describe_failing_node(const FailingNode& found, bool full) {
  return format("Tasks fail only on {}: {} of {} failed there, while {} passed on {}.", found.node,
                found.failed, found.failed + found.passed_there, found.passed_elsewhere,
                shortened(compress_hostlist(found.other_nodes), full));
}

}  // namespace

std::string array_to_text(const ArraySummary& array, bool full, bool colour) {
  Page page(full, colour);
  page.add(format("Array {}{}: {}", array.job, array.name.empty() ? "" : " " + array.name,
                  describe_tasks_of(array)),
           Page::kStrong);
  page.add("");
  if (array.failing_node) {
    page.add(describe_failing_node(*array.failing_node, full), Page::kAlarm);
    page.add("");
  }
  page.add(format("  {:>5}  {:<11}  {}", "TASKS", "BLAME", "CAUSE"), Page::kStrong);
  const auto row = [&](const ArrayCause* one) {
    const ArrayCause& cause = *one;
    return format("{:>5}  {:<11}  {} ({}_[{}] on {})", cause.tasks.size(),
                  name_of(cause.verdict.blame), gist_of(cause), array.job,
                  shortened(compress_numbers(cause.tasks), full),
                  shortened(compress_hostlist(cause.nodes), full));
  };
  const auto causes = array.causes_in_order();
  page.add_some(transformed(causes, row), kCausesShown, "causes");
  page.add("");
  if (array.is_from_archive)
    page.add("Tasks that are pending, running or ended well have no record in the archive.");
  if (array.recorded.empty()) page.add(kNoNodeWasWatching);
  if (array.lacks_forgotten_tasks && (array.recorded.empty() || array.failing_node))
    page.add("sacct gave no answer, so tasks that slurmctld has forgotten are not counted.");
  page.add(
      format(
          "Next: \"stepmortem show {}_{}\" shows one task.{}", array.job,
          *causes.front()->tasks.begin(),
          array.failing_node
              ? format(" Submit the failed ones again with --exclude={0}, and have {0} looked at.",
                       array.failing_node->node)
              : ""),
      Page::kStrong);
  return page.text();
}

Json array_to_json(const ArraySummary& array) {
  Json json = {{"job", array.job}, {"task_count", count_tasks(array)}};
  put(json, "tasks_without_record", compress_numbers(array.unrecorded));
  if (const auto& found = array.failing_node) {
    json["fails_only_on"] = {{"node", found->node},
                             {"failed", found->failed},
                             {"passed_there", found->passed_there},
                             {"passed_elsewhere", found->passed_elsewhere}};
  }
  for (const ArrayCause* one : array.causes_in_order()) {
    const ArrayCause& cause = *one;
    json["causes"].push_back({{"blame", name_of(cause.verdict.blame)},
                              {"kind", cause.verdict.kind},
                              {"summary", gist_of(cause)},
                              {"count", cause.tasks.size()},
                              {"tasks", compress_numbers(cause.tasks)},
                              {"nodes", compress_hostlist(cause.nodes)}});
  }
  return json;
}

Summary array_as_job(const ArraySummary& array) {
  const ArrayCause& commonest = *array.causes_in_order().front();
  Summary summary{array.job, std::nullopt, "", array.name};
  summary.state = commonest.has_failed && commonest.verdict.blame != Blame::kNone
                      ? StepState::kFailed
                      : StepState::kCompleted;
  summary.has_record = !array.recorded.empty();
  if (!summary.has_record) summary.notes.emplace_back(kNoNodeWasWatching);
  summary.verdict = commonest.verdict;
  summary.verdict.summary = format("{} of the array's {}: {}", commonest.tasks.size(),
                                   describe_tasks_of(array), gist_of(commonest));
  if (array.failing_node)
    summary.verdict.summary += "; tasks fail only on " + array.failing_node->node;
  for (const auto& [key, cause] : array.causes)
    summary.nodes.insert(cause.nodes.begin(), cause.nodes.end());
  return summary;
}

}  // namespace stepmortem
