// Reads this node's events from SpoolDir, and prepares that folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// Whether the EventWriter of this open file still lives.
bool has_live_writer(int fd);

// Adds the events of one file. If it shows that a step's slurmstepd is gone without an end, or
// that events were lost or damaged, an event that says so is added too: only this node can see
// that.
void read_event_file(const std::string& path, const Config& config, Events& events);

// Empty if the file cannot be read.
std::string read_first_line(const std::string& path);
// The plugin's files, and a clean node's in the archive, have their job's there.
std::optional<std::int64_t> read_uid_in(const std::string& path);

// No events and no error means that the spool has none for this job.
Result<Events> read_job_events(const Config& config, std::uint32_t job);
// Their paths; none if the folder does not exist.
Result<std::vector<std::string>> list_event_files(const std::string& directory);
Result<std::vector<std::uint32_t>> list_spooled_jobs(const Config& config);

// For AdminGroup, by name or number.
Result<gid_t> find_group(const std::string& name);

// Makes SpoolDir and RunDir, and opens the spool to AdminGroup.
Result<void> prepare_directories(const Config& config);

}  // namespace stepmortem
