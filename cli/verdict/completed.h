// Most scripts end in `echo done`, and so exit with 0 whatever became of their work. This finds the
// failure that such a status hides.
#pragma once

#include "cli/verdict/questions.h"

namespace stepmortem {

// Answers the second question as if the script had passed that failure on. It is an OOM kill, or
// else the first failure after which no program succeeded. Returns nothing if there is neither.
std::optional<FirstFailure> find_hidden_failure(const JobEvidence& job, const Run& run,
                                                const Ending& ending);

}  // namespace stepmortem
