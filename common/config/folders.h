// Where things lie in SpoolDir and RunDir. docs/events.md has the picture.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

std::string jobs_directory(const Config& config);
std::string job_directory(const Config& config, std::uint32_t job);
// Stands beside what retention has left of the job.
std::string removal_mark_path(const Config& config, std::uint32_t job);
std::string node_events_directory(const Config& config);
std::string state_directory(const Config& config);

// Holds a link to the event file of each step that has started and not been seen to end.
std::string open_steps_directory(const Config& config);
std::string recorder_socket_path(const Config& config);
// What the recorder says of itself, for the doctor.
std::string recorder_status_path(const Config& config);
// Where users ask about their jobs.
std::string query_socket_path(const Config& config);
// What the latest health check found, as one event.
std::string health_report_path(const Config& config);
std::string latest_snapshot_path(const Config& config);

// A file name for what was learned about the fabric. It differs with SysRoot, so that judging a
// captured tree cannot teach the node to expect another machine's ports.
std::string fabric_state_name(const Config& config, std::string_view what);

// Where locks and the health check's state are kept. RunDir and SpoolDir stand in for each other,
// so that one full or read-only file system does not stop the checks.

// These make the folder where it is missing, and refuse one that others could have prepared.
Result<std::string> make_run_folder(const Config& config);
Result<std::string> make_state_folder(const Config& config);

// For what matters only in this boot: RunDir, or else SpoolDir/state. The error is RunDir's.
Result<std::string> find_writable_state_folder(const Config& config);

}  // namespace stepmortem
