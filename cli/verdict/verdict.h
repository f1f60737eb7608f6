// Why a job died, and whose fault it was. rules.cpp has the rules that decide.
#pragma once

#include "cli/findings/gaps.h"
#include "cli/findings/run.h"
#include "cli/findings/stacks.h"

namespace stepmortem {

struct Verdict {
  Blame blame = Blame::kUnknown;
  std::string summary;
  std::string next;
  // Summaries of findings: those that it rests on, and those that followed from the cause.
  std::vector<std::string> evidence;
  std::vector<std::string> consequences;
  std::set<std::string> restated;  // Those of the evidence that `summary` already says.
  std::set<std::string> nodes;     // That are to blame, if the blame is a node's.
  std::string_view rule;           // That decided.
  std::string kind;                // Of the finding that decided. Empty if none did.
  std::string
      gist;  // The cause without its ranks and nodes, by which an array's tasks are grouped.
  bool is_from_output = false;            // Only the job's own output says so.
  bool is_final = false;                  // No event that is lost or late could change it.
  std::set<std::string> unwatched_nodes;  // When the job failed or was ended.
  std::vector<std::string> whereabouts;  // Sentences on where its ranks stood, to follow `summary`.
};

// Of a job that only hung or ran out of time. A crash, such as mpirun's on its way out, then
// explains nothing.
inline bool stacks_come_before_crashes(const Verdict& verdict) {
  return verdict.blame == Blame::kNone && !verdict.whereabouts.empty();
}

// The summary and the whereabouts, without the last full stop.
std::string whole_summary(const Verdict& verdict);

// For nodes that sent only word that they saw no trouble: each with the ranks that it ran.
using NodesRanks = std::vector<std::pair<std::string, std::string>>;

struct JobEvidence {
  const std::vector<Step>& steps;
  const std::vector<Run>& runs;  // At least one.
  const std::vector<JobFinding>& findings;
  const std::set<std::string>& nodes;
  const std::set<std::string>& silent_nodes;
  const UnwatchedSteps& unwatched_on_clean_nodes;
  const NodesRanks& ranks_on_clean_nodes;
  Duration clock_skew;
  const JobStacks& stacks;
};

// A requeued job's last run decides. An earlier one does if a slurmstepd died in it, or if Slurm
// lost a node in it and the last run is nobody's fault.
Verdict reach_verdict(const JobEvidence& job);

}  // namespace stepmortem
