#include "cli/job_events.h"

#include <unistd.h>

#include <cerrno>
#include <set>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

Error with_notes(const std::string& message, const Events& events) {
  return {events.notes.empty() ? message : format("{}. {}", message, join(events.notes, " "))};
}

}  // namespace

Result<JobEvents> read_job_from_spool(const Config& config, const std::string& job) {
  const auto id = parse_integer<std::uint32_t>(job);
  if (!id) {
    return Error{
        format("'{}' is not a job id; give the number that \"squeue -o %A\" or sacct's "
               "JobIDRaw shows",
               job)};
  }
  auto events = read_job_events(config, *id);
  if (!events && events.error().code == EACCES) {
    return Error{events.error().message + "; records are for root and AdminGroup"};
  }
  if (!events) return events.error();
  if (events->list.empty()) {
    return with_notes(format("no record of job {} in {}: it ran on other nodes, without the "
                             "plugin, or too long ago",
                             *id, config.spool_dir),
                      *events);
  }
  return JobEvents{*id, std::move(*events)};
}

Result<JobEvents> read_job_from_standard_input() {
  Events events;
  read_events(STDIN_FILENO, "standard input", events);
  std::set<long> jobs;
  for (const auto& event : events.list) {
    if (event.origin.step) jobs.insert(event.origin.step->job);
  }
  if (jobs.empty()) return with_notes("no job's events on standard input", events);
  if (jobs.size() > 1) {
    return Error{
        format("standard input has events of jobs {}; give those of one", compress_numbers(jobs))};
  }
  return JobEvents{static_cast<std::uint32_t>(*jobs.begin()), std::move(events)};
}

}  // namespace stepmortem
