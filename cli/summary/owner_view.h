// Limits what a job's owner is shown. They see nothing of other users' jobs or processes, and get a
// next step that does not need root.
#pragma once

#include "cli/summary/summary.h"
#include "common/config/config.h"

namespace stepmortem {

// Call this on each event before it goes into the summary, because the summary's sentences are made
// from those in the events.
std::string without_other_users(const Config& config, std::string_view line);
event::JobState without_other_users(event::JobState reported);

// Drops everything that is not known to be the owner's. It also drops the notes, which name files.
void keep_owners_steps(CollectedJob& collected, std::int64_t owner);

// Call this on the summary that was made from such events.
void adapt_to_owner(Summary& summary);

}  // namespace stepmortem
