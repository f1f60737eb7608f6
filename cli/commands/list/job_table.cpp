#include "cli/commands/list/job_table.h"

#include <algorithm>
#include <utility>

#include "cli/output/summary_text.h"
#include "cli/output/table.h"
#include "common/base/clock.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

enum class TimeForm { kWhole, kDayAndTime, kDayOrTime };

// The narrower the terminal is, the more the other columns give way to the summary.
struct Layout {
  std::size_t least_width, tasks, user, name;
  TimeForm time;
};
constexpr Layout kLayouts[] = {{160, 20, 16, 24, TimeForm::kWhole},
                               {110, 12, 12, 16, TimeForm::kDayAndTime},
                               {0, 8, 8, 14, TimeForm::kDayOrTime}};

std::string word_time(Duration time, TimeForm form, const std::string& now) {
  constexpr std::size_t kDay = 5, kHour = 11, kPart = 5;  // As in "2026-03-02T14:00:00".
  auto whole = format_time(time);
  if (form == TimeForm::kWhole) return whole;
  if (form == TimeForm::kDayAndTime) return whole.substr(kDay, kHour + kPart - kDay);
  return whole.substr(whole.compare(0, kHour, now, 0, kHour) == 0 ? kHour : kDay, kPart);
}

}  // namespace

void JobTable::add(const Summary& job) {
  Entry first{job.alias.empty() ? std::to_string(job.job) : job.alias,
              users_.label_of(job),
              job.name,
              describe_state(job),
              job.verdict.blame,
              job.array_job.value_or(0)};
  std::size_t index = entries_.size();
  if (job.array_job && job.array_task) {
    const std::tuple key(first.array, first.user, first.state, cause_key(job.verdict));
    index = folds_.try_emplace(key, index).first->second;
  }
  if (index == entries_.size()) entries_.push_back(std::move(first));
  Entry& entry = entries_[index];
  if (job.array_task) entry.tasks.insert(*job.array_task);
  entry.last_seen = std::max(entry.last_seen, job.last_seen);
  entry.cause.add(job.verdict);
}

void JobTable::add_to(Page& page, std::size_t width) const {
  const Layout& layout = *first_of(
      kLayouts, [&](const Layout& one) { return width == 0 || width >= one.least_width; });
  const auto now = format_time(wall_time());
  const auto row_of = [&](const Entry& entry) -> Row {
    std::string job = entry.job, summary = entry.cause.sentence();
    if (entry.tasks.size() > 1) {
      const auto tasks = compress_numbers(entry.tasks);
      // The first range stays whole, since a part of it would name other tasks.
      const auto limit = std::max(layout.tasks, tasks.find(','));
      const auto shown = width == 0 ? tasks : cut_list(tasks, limit);
      job = format("{}_[{}]", entry.array, shown);
      if (shown != tasks) summary = format("{} tasks: {}", entry.tasks.size(), summary);
    }
    return {job,         word_time(entry.last_seen, layout.time, now),
            entry.user,  entry.name.empty() ? "-" : entry.name,
            entry.state, std::string(name_of(entry.blame)),
            summary};
  };
  // A job's id is never cut. In a pipe, a long list of tasks must not widen every other row.
  constexpr std::size_t kWidestJobInAPipe = 24;
  add_table({{"JOB", width == 0 ? kWidestJobInAPipe : 0},
             {layout.time == TimeForm::kDayOrTime ? "SEEN" : "LAST SEEN"},
             {"USER", layout.user},
             {"NAME", layout.name},
             {"STATE"},
             {"BLAME"},
             {"SUMMARY"}},
            transformed(entries_, row_of), width, page);
}

}  // namespace stepmortem
