// Examines the file systems that a failed step wrote to. Call these in a child with the rights of
// the job's user, since they follow that user's paths and can hang.
#pragma once

#include "common/events/recorder_events.h"

namespace stepmortem {

// Returns the mount point that holds `path`, if it has no block or no inode left. With no path, it
// returns the node's only full one. Otherwise, as for a quota, the result is empty.
std::string find_full_file_system(const std::string& path);

// Says what keeps the user from the output files of a batch step that gave up before user_init.
// `job` is what "scontrol show job" printed.
event::StepOutput find_why_output_failed(std::string_view job);

}  // namespace stepmortem
