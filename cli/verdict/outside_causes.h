// Searches what the nodes saw for a fault outside the job that can have made it fail.
#pragma once

#include "cli/findings/job_finding.h"

namespace stepmortem {

// This is the one measure of how closely a fault is tied to a job, from the loosest to the closest.
// A fault that the job surely did without is no cause at all. The job complained if it logged RDMA
// or Lustre errors at the time.
enum class Tie {
  kOlderThanJob,          // The fault may have been there before the job began.
  kUseUnknown,            // It arose during the job, but nothing shows that the job used the part.
  kOlderButComplainedOf,  // It may be older, but the job used the part and complained.
  kUsed,                  // It arose during the job, which used the part.
  kComplainedOf,          // The same holds, and the job complained too.
};

// A cause is one finding, or else something that the findings of several nodes have in common.
enum class CauseForm {
  kOneFinding,
  kLinks,
  kIpoibGroups,
  kRoceAddresses,
  kLustreServer,
  kPeer,
  kPeerOrRoute,
  kLossyLink
};

struct OutsideCause {
  CauseForm form = CauseForm::kOneFinding;
  Blame blame = Blame::kUnknown;
  const JobFinding* finding = nullptr;  // It is the cause, or else the first of the evidence.
  FindingList evidence;
  Tie tie = Tie::kUseUnknown;
  std::set<std::string> culprits;     // These nodes of the job are at fault.
  std::set<std::string> reporters;    // These nodes saw what they have in common.
  std::optional<std::string> shared;  // This is the switch, server or peer that they all name.
};

struct FailedJob {
  const FindingList& findings;
  const std::set<std::string>& nodes;
  Duration failed_by;  // The first failure cannot have been later than this, on any node's clock.
  bool took_sigbus = false;
  bool may_have_hung = false;          // Slurm ended it, or it is still running.
  std::set<std::string> failed_first;  // The ranks that may have been the first to fail ran there.
};

// Returns the deepest fault that the nodes saw: a node's breakdown, a lost link, a file system, or
// one peer that most nodes complain of.
std::optional<OutsideCause> find_outside_cause(const FailedJob& job);

// Finds a node's only port that was dead from the start, or a port that died while it was in use.
std::optional<OutsideCause> find_needed_dead_port(const FailedJob& job);

// A node of the job that gives no answer may be at fault, or any cable on the way to it. This
// returns that node, with the blame unknown, if most of those that ran out of retries name it.
std::optional<OutsideCause> find_unreachable_node(const FailedJob& job);

// Returns the signs that the job could not reach something, whatever the reason.
FindingList find_symptoms(const FailedJob& job);

// Returns true if the peer's rank had died before the sender's, which is reason enough for its
// silence.
bool died_first(const std::string& peer, const std::string& sender, const FailedJob& job);

std::set<std::string> nodes_in(const FindingList& findings);
// All ranks write to one output, in which each line names its host.
std::set<std::string> reporters_of(const JobFinding& finding);

}  // namespace stepmortem
