// Most scripts end in `echo done`, and so exit with 0 whatever became of their work. This finds the
// failure that such a status hides.
#pragma once

#include "cli/verdict/rules.h"

namespace stepmortem {

// Answers the second question as if the script had passed that failure on. It is an OOM kill, or
// else the first failure after which no program succeeded. Returns nothing if there is neither.
std::optional<FirstFailure> find_hidden_failure(const JobEvidence& job, const Run& run,
                                                const Ending& ending);

// These rules say whether the verdict on that failure stands. rules.cpp has their order.
std::optional<Decision> completed_after_fault(const Quiet& quiet);
std::optional<Decision> completed_after_failure(const Quiet& quiet);
std::optional<Decision> completed_after_error(const Quiet& quiet);
std::optional<Decision> script_did_not_wait(const Quiet& quiet);

}  // namespace stepmortem
