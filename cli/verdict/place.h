// Says which of the program's own ranks failed, and on which node. Under mpirun and torchrun, Slurm
// knows only the launcher, so this joins the ranks in the output to those that the recorders saw.
#pragma once

#include "cli/verdict/failure_order.h"
#include "cli/verdict/job_evidence.h"
#include "cli/verdict/output_evidence.h"

namespace stepmortem {

enum class PlaceForm {
  kUnknown,
  kKnown,        // "rank 2 on cn3", "rank 2" or "on cn3"
  kBatchScript,  // "in the batch script on cn1"
  kOneOf,        // "in one of ranks 0-3 on cn[1-2]"
  kSomeOf,       // "in some of ranks 0-3 on cn[1-2]"
  kUnnamedNode,  // "on a node that the output does not name"
};

struct RankPlace {
  PlaceForm form = PlaceForm::kUnknown;
  // Either is empty if it is not known.
  std::set<long> ranks;
  std::set<std::string> nodes;
};

struct PlaceContext {
  const JobFinding& effect() const { return *order.start(); }

  const JobEvidence& job;
  const Run& run;
  const OutputEvidence& output;
  const FailureOrder& order;  // Its start() must not be null.
};

// Finds who printed the error.
RankPlace find_place(const JobFinding& error, const PlaceContext& context);

// If the first failure is a launcher's, and the launcher names the rank that failed, this returns a
// finding about that rank. Otherwise it returns null.
std::shared_ptr<const JobFinding> find_reported_rank(const PlaceContext& context);

}  // namespace stepmortem
