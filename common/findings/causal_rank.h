// Says which of a log's findings is the cause, and which only follow from it. `explain` prints
// findings in this order, and the verdict uses it to pick the error that it quotes.
#pragma once

#include "common/findings/finding.h"

namespace stepmortem {

// A finding can explain those that rank after it. A full disk explains a Python exception, which
// explains why the other ranks timed out.
enum class CausalRank {
  kOutside,    // Hardware, the fabric or storage failed.
  kSlurm,      // Slurm itself failed.
  kComplaint,  // Something could not be reached.
  kOwnError,   // The program reported an error.
  kOther,
  kSlurmsEnd,  // Slurm ended the job for a time limit, preemption or requeue.
  kVictim,     // A rank waited for another, or lost it.
  kWarning,
  kInfo,
};

CausalRank causal_rank_of(const Finding& finding);

// Returns whether `left` is the likelier cause. Their order in the log does not count, because it
// proves little.
bool explains_more(const Finding& left, const Finding& right);

// Returns whether the finding adds nothing once a cause is known.
bool is_aftermath(const Finding& finding);

}  // namespace stepmortem
