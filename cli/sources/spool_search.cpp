#include "cli/sources/spool_search.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/files.h"
#include "common/config/folders.h"
#include "common/events/event.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

// The plugin's first event is step.start, which has the alias. Every step is tested, because the
// folder may also hold another job that had this id.
template <typename Test>
bool any_step_start(const Config& config, std::uint32_t job, const Test& test) {
  for (const auto& path : list_event_files(job_directory(config, job)).value_or({})) {
    if (contains(base_name(path), ".recorder-")) continue;
    const auto first = parse_event(read_first_line(path));
    const auto start = first ? first->as<event::StepStart>() : std::nullopt;
    if (start && test(*start)) return true;
  }
  return false;
}

bool job_has_alias(const Config& config, std::uint32_t job, const std::string& alias) {
  return any_step_start(config, job,
                        [&](const event::StepStart& start) { return alias_of(start) == alias; });
}

// The writer of an event file holds a lock on it. The kernel lists all locks in one file, in lines
// like "1: FLOCK  ADVISORY  WRITE 4711 08:01:131090 0 EOF".
std::optional<std::set<ino_t>> find_locked_inodes() {
  constexpr std::size_t kSizeLimit = std::size_t{64} << 20;
  const auto locks = read_file("/proc/locks", kSizeLimit);
  if (!locks) return std::nullopt;
  std::set<ino_t> inodes;
  for (const auto word : words(*locks)) {
    const auto parts = split(word, ':');
    if (parts.size() == 3) inodes.insert(parse_integer<ino_t>(parts[2]).value_or(0));
  }
  return inodes;
}

// The plugin leaves a file named "JOB.WRITER" for each open step. These are needed because
// /proc/locks leaves out the locks of other pid namespaces.
std::set<std::uint32_t> find_jobs_with_open_steps(const Config& config) {
  std::set<std::uint32_t> jobs;
  for (const auto& name : list_directory(open_steps_directory(config)).value_or({}))
    jobs.insert(parse_integer<std::uint32_t>(name.substr(0, name.find('.'))).value_or(0));
  return jobs;
}

// Returns true when in doubt, since reading the job then gives the answer or the error.
bool has_new_or_locked_file(const std::string& directory, Duration time,
                            const std::set<ino_t>& locked) {
  const auto names = list_directory(directory);
  return !names || any_of(*names, [&](const std::string& name) {
    struct stat status {};
    return stat((directory + '/' + name).c_str(), &status) != 0 ||
           to_duration(status.st_mtim) >= time || locked.count(status.st_ino) > 0;
  });
}

}  // namespace

Result<std::optional<std::uint32_t>> find_alias_in_spool(const Config& config,
                                                         const JobName& name) {
  // Slurm numbers a heterogeneous job's components in a row. An array's tasks take the next free
  // ids as they start, and the last one takes the array's own.
  const std::uint32_t expected = name.id + name.part;
  for (const std::uint32_t job : {expected + 1, expected, name.id}) {
    if (job_has_alias(config, job, name.alias)) return std::optional(job);
  }
  auto jobs = list_spooled_jobs(config);
  if (!jobs) return jobs.error();
  jobs->erase(jobs->begin(), std::lower_bound(jobs->begin(), jobs->end(), name.id));
  sort_by(*jobs, [&](std::int64_t job) { return std::abs(job - expected); });
  for (const auto job : *jobs) {
    if (job_has_alias(config, job, name.alias)) return std::optional(job);
  }
  return std::optional<std::uint32_t>();
}

std::set<std::uint32_t> find_array_in_spool(const Config& config, std::uint32_t array) {
  std::set<std::uint32_t> tasks;
  const auto is_its = [&](const event::StepStart& start) { return start.array_job == array; };
  for (const auto job : list_spooled_jobs(config).value_or({})) {
    if (job >= array && any_step_start(config, job, is_its)) tasks.insert(job);
  }
  return tasks;
}

std::set<std::uint32_t> jobs_active_since(const Config& config, const std::set<std::uint32_t>& jobs,
                                          Duration time) {
  // A file's mtime is coarser than its last event's time, and the clock may have been set back.
  constexpr Duration kMargin = std::chrono::minutes(5);
  // The locks are read first, because a step that ends after this gives its file a new mtime.
  const auto locked = find_locked_inodes();
  if (!locked) return jobs;
  const auto open = find_jobs_with_open_steps(config);
  std::set<std::uint32_t> active;
  for (const auto job : jobs) {
    if (open.count(job) > 0 ||
        has_new_or_locked_file(job_directory(config, job), time - kMargin, *locked)) {
      active.insert(active.end(), job);
    }
  }
  return active;
}

}  // namespace stepmortem
