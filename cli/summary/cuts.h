// Says in a summary which of the job's records retention has removed.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Returns a sentence such as "17 records of its steps were removed from the archive for
// ArchiveMaxSize, last at TIME".
std::string describe_cut(const RemovalMark& cut);

// Returns false if the records were removed before Slurm's job was submitted, since they then
// belonged to an earlier job with the same id. `reported` is Slurm's job, if it is known.
bool may_be_cut_of(const RemovalMark& cut, const std::optional<event::JobState>& reported);

// Adds notes, and withholds the blame if the first failure may be among what was removed.
void note_cuts(const CollectedJob& collected, Summary& summary, Decision& decision);

}  // namespace stepmortem
