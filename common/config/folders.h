// The paths inside SpoolDir and RunDir. docs/events.md shows the layout.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

std::string jobs_directory(const Config& config);
std::string job_directory(const Config& config, std::uint32_t job);
// This link says that retention has removed some of the job's steps.
std::string removal_mark_path(const Config& config, std::uint32_t job);
std::string node_events_directory(const Config& config);
std::string state_directory(const Config& config);

// This folder has a link to the event file of each step that has started and not been seen to end.
std::string open_steps_directory(const Config& config);
std::string recorder_socket_path(const Config& config);
// The recorder writes its status here, for `stepmortem doctor`.
std::string recorder_status_path(const Config& config);
// Users send their queries to this socket.
std::string query_socket_path(const Config& config);
// This file has the result of the latest health check, as one event.
std::string health_report_path(const Config& config);
std::string latest_snapshot_path(const Config& config);
// The health check leaves what it has learned of its ports in the first file, for the recorder to
// archive. After a boot, the recorder leaves the archive's copy in the second.
std::string learned_ports_path(const Config& config);
std::string archived_ports_path(const Config& config);
constexpr std::size_t kLargestPortsFile = std::size_t{256} << 10;

// Returns a file name for what was learned about the fabric. It differs with SysRoot, so that
// checking a tree captured on another machine cannot teach this node to expect that machine's
// ports.
std::string fabric_state_name(const Config& config, std::string_view what);

// Locks and the health check's state are kept in the folders below. RunDir and SpoolDir stand in
// for each other, so that one full or read-only file system does not stop the checks.

// These make the folder where it is missing, and refuse one that others could have prepared.
Result<std::string> make_run_folder(const Config& config);
Result<std::string> make_state_folder(const Config& config);

// Returns a folder for state that matters only in this boot: RunDir, or else SpoolDir/state. If
// both fail, it returns the error of RunDir.
Result<std::string> find_writable_state_folder(const Config& config);

}  // namespace stepmortem
