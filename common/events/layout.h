#pragma once

#include <cstdint>
#include <string>

#include "common/base/result.h"
#include "common/config/config.h"
#include "common/events/event_writer.h"

// Where things lie in SpoolDir and RunDir. docs/events.md has the picture.
namespace stepmortem {

std::string jobs_directory(const Config& config);
std::string job_directory(const Config& config, std::uint32_t job);
std::string step_file_path(const Config& config, const StepId& step, std::string_view writer);
std::string node_events_directory(const Config& config);
std::string state_directory(const Config& config);

// Holds a link to the event file of each step that has started and not been seen to end.
std::string open_steps_directory(const Config& config);
std::string recorder_socket_path(const Config& config);
// What the recorder says of itself, for the doctor.
std::string recorder_status_path(const Config& config);
std::string latest_snapshot_path(const Config& config);

// A file name for what was learned about the fabric. It differs with SysRoot, so that judging a
// captured tree cannot teach the node to expect another machine's ports.
std::string fabric_state_name(const Config& config, std::string_view what);

// Creates the file of `writer` in its job's directory, or among the node's events.
Result<void> create_event_file(const Config& config, EventWriter& writer);

}  // namespace stepmortem
