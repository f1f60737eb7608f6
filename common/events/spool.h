// Reads this node's events from SpoolDir, and prepares that folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// True if the EventWriter of this open file is still alive.
bool has_live_writer(int fd);

// Adds the events of one file. If the file shows that slurmstepd died before the step's end, or
// that events were lost or damaged, this adds an event that says so, because only this node can
// tell.
void read_event_file(const std::string& path, const Config& config, Events& events);

// Returns "" if the file cannot be read.
std::string read_first_line(const std::string& path);
// Returns the job's uid from the first line. The plugin's files have it there, and so do the
// archive's files of clean nodes.
std::optional<std::int64_t> read_uid_in(const std::string& path);

// An empty list means that the spool has nothing of this job.
Result<Events> read_job_events(const Config& config, std::uint32_t job);
// Returns their paths, or none if the folder does not exist.
Result<std::vector<std::string>> list_event_files(const std::string& directory);
Result<std::vector<std::uint32_t>> list_spooled_jobs(const Config& config);

// Looks up AdminGroup, which is a name or a number.
Result<gid_t> find_group(const std::string& name);

// Makes SpoolDir and RunDir, and opens the spool to AdminGroup.
Result<void> prepare_directories(const Config& config);

}  // namespace stepmortem
