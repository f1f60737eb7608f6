// The forms that a decision can take. A rule picks one, and these functions fill it in and cite its
// findings, so that all rules cite alike.
#pragma once

#include "cli/verdict/rules.h"

namespace stepmortem {

// Nothing failed, or the script went on after what did.
Decision blame_nobody(Lead lead, const Quiet& quiet);

// The finding's own blame stands.
Decision blame_finding(const JobFinding& finding);

// A fault outside the job led to `symptoms` and `effect`. `effect` is null if the job still runs.
Decision blame_cause(const OutsideCause& cause, const JobFinding* effect,
                     const FindingList& symptoms);

// The error that the program reported led to `effect`. The caller has checked that there is one.
Decision blame_error(const Stopped& stopped, const JobFinding& effect);

// The blame is unknown, for the reason that `doubt` gives.
Decision in_doubt(const JobFinding& failure, Remark doubt, const FindingList& evidence = {});

// Adds a message from the job's output. A null `message` adds nothing.
Decision with_quote(Decision decision, QuoteAs as, const JobFinding* message);

// Adds where the ranks stood, if the job's stacks were taken at about the time of `effect`.
Decision with_stacks(Decision decision, const Stopped& stopped, const JobFinding& effect);

}  // namespace stepmortem
