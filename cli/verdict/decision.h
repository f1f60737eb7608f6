// A verdict before it has any words: the blame, and the findings that it rests on.
//
// Its sentence will have four parts, in this order: a lead, a remark, quotes and caveats. Each
// enumerator's comment shows roughly how it will read.
#pragma once

#include "cli/findings/stacks.h"
#include "cli/verdict/outside_causes.h"
#include "cli/verdict/place.h"

namespace stepmortem {

enum class Lead {
  kNodesClean,        // "the nodes that reported saw no trouble"
  kRunning,           // "the job is running"
  kCompleted,         // "every recorded task exited with status 0"
  kLastRunCompleted,  // "every recorded task of the last run exited with status 0"
  kRecordNotWhole,    // "no failure was recorded, but the record of a step is not whole"
  kFinding,           // The sentence of `finding`.
  kCause,             // The sentence of `cause`.
  kError,             // "KeyError at train.py:41, rank 3 on cn7", from `finding` and `place`.
  kCrashWithError,    // The sentence of `crash`, and then the error in `finding`.
};

enum class Remark {
  kNone,
  kScriptWentOn,        // "its script went on after step 0 failed"
  kScriptEndedFirst,    // "the script ended without waiting for it"
  kOtherNodesHadIt,     // "the step's other nodes did not fail so"
  kOutOfReach,          // It has no words, but another next step. The quote says what it was.
  kMayHang,             // "the job is still running, and may hang"
  kOnlyVictims,         // "no rank is known to have failed by itself"
  kFaultMayBeOlder,     // "there was a fault that may be older than the job"
  kFaultMayNotBeUsed,   // "nothing shows whether the job used what failed"
  kMigHidesGpu,         // "MIG hides which GPU the job had"
  kFaultMayNotExplain,  // "nothing shows whether a fault of that time led to it"
  kComplaintsDisagree,  // "the job could not reach something, and the reports do not agree on what"
  kPortsInTrouble,      // "packets may have been lost meanwhile (on cn7, mlx5_0:1 errors: ...)"
  kOutputShared,        // "its output has errors, but is shared with job 43"
  kNodesSilent,         // "it may have followed something on cn7, from which nothing arrived"
  kNodesUnwatched,      // "no recorder watched cn7 to the end"
};

// A message from the job's output, which is added without changing the blame.
enum class QuoteAs {
  kLastError,
  kJobsLastError,
  kOutput,
  kOutputBeforeEnd,
  kHeardFirstByLauncher,
  kFirstError,    // The error that the verdict has just given followed from this one.
  kCarriedError,  // It is not the message that is quoted, but the error that the message carries.
};

enum class Caveat {
  kEventsLost,         // "but events of cn7 are lost"
  kRequeued,           // "the job had been requeued, and may have met the files of its earlier run"
  kMoreToCome,         // "but more is to come", and the blame is withheld.
  kMoreToComeOfCrash,  // It reads the same, but a crash keeps its blame.
  kStepsRemoved,       // "but some of its steps were removed"
};

struct Decision {
  // This is for missing events, among which the real cause may be.
  void withhold_blame(Caveat why) {
    caveats.push_back(why);
    blame = Blame::kUnknown;
    nodes.clear();
  }

  Blame blame = Blame::kUnknown;
  Lead lead = Lead::kRecordNotWhole;
  const JobFinding* finding = nullptr;         // It decided. Null if nothing failed.
  const JobFinding* next_step_from = nullptr;  // Its next step is the verdict's, if it is set.
  std::string_view rule;
  std::set<std::string> nodes;  // These are to blame. Empty unless the blame is `node`.
  bool is_from_output = false;  // Only the job's own output supports the blame.
  bool is_completed = false;    // The script exited with 0 in spite of the failure.
  std::string command;          // The script's command that failed ran this program.
  bool is_final = false;        // No event that is lost or late could change it.

  FindingList evidence;      // The verdict rests on these.
  FindingList restated;      // The sentence itself tells of these among the evidence.
  FindingList consequences;  // These followed from the cause.

  Remark remark = Remark::kNone;
  std::vector<std::pair<QuoteAs, const JobFinding*>> quotes;
  std::vector<Caveat> caveats;
  bool shows_stacks = false;
  std::optional<Moment> progress_at;  // If it is set, the verdict says whether the job hung then.

  // A lead, remark or caveat takes its particulars from these.
  std::optional<OutsideCause> cause;
  RankPlace place;
  const JobFinding* crash = nullptr;
  const event::Log* shared_output = nullptr;
  std::set<std::string> unwatched_nodes, nodes_with_lost_events;

  // This owns the one finding that a verdict may cite and the summary lacks. See FirstFailure.
  std::shared_ptr<const JobFinding> reported_rank;
};

}  // namespace stepmortem
