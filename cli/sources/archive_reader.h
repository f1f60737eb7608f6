// Reads events from ArchiveDir, which may hang. Every command reads the archive through this.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/record/job_name.h"
#include "common/config/config.h"

namespace stepmortem {

// The archive counts as hung when nothing has come for this long.
constexpr std::chrono::seconds kArchiveSilenceTimeout{5};

// Which jobs to read: one by name, or those that the index lists for a span of time.
struct ArchiveQuery {
  std::optional<JobName> job;
  Duration from{};
  Duration to{};
  bool with_clean = false;
  std::set<std::uint32_t> also;             // These are read whatever the index says.
  std::set<std::uint32_t> also_when_clean;  // These are read even if the index marks them clean.
  std::optional<std::uint32_t> array;       // Read this array's tasks, and not the index.
  bool ids_only = false;                    // Report the jobs' ids, and read no event.
  std::optional<std::int64_t> owner;        // Other users' jobs may be left out.
  // Each of these two reads something about nodes in place of jobs.
  bool health_reports = false;
  std::string history_of;
};

// Reads in a child, and gives up with ETIMEDOUT if the archive hangs.
// `on_job` is called before each job's events, in order of id.
Result<void> read_archive(const Config& config, const ArchiveQuery& query,
                          const std::function<void(std::uint32_t job)>& on_job,
                          const LineSink& sink);

}  // namespace stepmortem
