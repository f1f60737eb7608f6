// What a job's owner is shown of its record: nothing of other users' jobs or processes, and a next
// step that needs no root.
#pragma once

#include "cli/summary/summary.h"
#include "common/config/config.h"

namespace stepmortem {

// For each event, before it goes into the summary, whose sentences are made of those in the events.
std::string without_other_users(const Config& config, std::string_view line);
event::JobState without_other_users(event::JobState reported);

// Drops all that is not known to be the owner's, and the notes, which name files.
void keep_owners_steps(CollectedJob& collected, std::int64_t owner);

// For the summary of such events.
void adapt_to_owner(Summary& summary);

}  // namespace stepmortem
