// Looks at the file systems that a failed step wrote to. Each of these can hang, and becomes the
// job's user, so call it in a Child.
#pragma once

#include "common/events/recorder_events.h"
#include "recorder/evidence/job_output.h"

namespace stepmortem {

// The mount point of the one that holds `path`, if it has no block or no inode left. With no path,
// of the only such one that the node has. Empty otherwise, as for a quota.
Result<std::string> find_full_file_system(const JobOutput& user, const std::string& path);

// For a batch step that gave up before user_init: what keeps its user from the output files.
Result<event::StepOutput> find_why_output_failed(const Config& config, std::uint32_t job,
                                                 const JobOutput& user);

}  // namespace stepmortem
