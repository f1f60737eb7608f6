// Reads events from ArchiveDir, which may hang, for every command.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

// The archive counts as hung when nothing has come for this long.
constexpr std::chrono::seconds kArchivePatience{5};

// Which jobs to read: one by name, or those that the index has for a span of time.
struct ArchiveQuery {
  std::optional<JobName> job;
  Duration from{};
  Duration to{};
  bool with_clean = false;
  std::set<std::uint32_t> also;             // Whatever the index says.
  std::set<std::uint32_t> also_when_clean;  // If the index has them for the span at all.
  std::optional<std::uint32_t> array;       // Its tasks, in place of the index.
  bool ids_only = false;                    // No event is read.
  std::optional<std::int64_t> owner;        // Other users' jobs may be left out.
  // In place of jobs.
  bool health_reports = false;
  std::string history_of;
};

// Reads in a child, and gives up with ETIMEDOUT if the archive hangs.
// `on_job` is called before each job's events, in order of id.
Result<void> read_archive(const Config& config, const ArchiveQuery& query,
                          const std::function<void(std::uint32_t job)>& on_job,
                          const LineSink& sink);

}  // namespace stepmortem
