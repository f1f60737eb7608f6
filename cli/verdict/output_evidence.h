// Reads what a job's output says about its failure. A user can print anything, so a message that
// the nodes' own record contradicts is left out.
#pragma once

#include "cli/findings/run.h"

namespace stepmortem {

// This says which ranks failed, and which only suffered from that.
struct OutputEvidence {
  // This is mpirun's, torchrun's or MPI_Abort's report. Null if they name no rank, or disagree.
  const JobFinding* report_of_rank = nullptr;
  std::set<long> reported_ranks;  // These are all that any such report names.
  bool has_launcher = false;      // Slurm's ranks are then not the program's.
  FindingList victims;            // These tell of ranks that timed out, or lost a peer.
  // This is the likeliest reason among the lines that can only be quoted. Failing one that sounds
  // like an error, it is the output's last line.
  const JobFinding* error_line = nullptr;
};

// In both, `effect` is the job's first failure, or else its end. `findings` must leave out those of
// tolerated steps.
OutputEvidence read_output_evidence(const Run& run, const FindingList& findings,
                                    const JobFinding& effect);
// Returns the likeliest reason that the program gave, or null. It may also be a line of the kernel
// about the job's own process, as Xid 31 is.
const JobFinding* find_programs_error(const Run& run, const FindingList& findings,
                                      const JobFinding& effect);

// Returns an earlier error from which `last` is likely to have followed, as "command not found"
// does from a module that could not be loaded. It may be null.
const JobFinding* find_earlier_error(const FindingList& findings, const JobFinding& last);

// Returns the ranks under whose labels a message was printed, as by `srun --label` or torchrun.
std::set<long> labelled_ranks(const JobFinding& message, const OutputEvidence& output);

// Whether `failure` and all that failed `later` may be victims, so that no culprit is known.
bool only_victims_failed(const OutputEvidence& output, const JobFinding& failure,
                         const FindingList& later);

// A hard crash is one by another signal than SIGABRT and SIGBUS. Libraries abort or exit when they
// cannot communicate, but they seldom touch bad memory for it.
bool is_hard_crash(const JobFinding& failure);

// A mistake is an error that no fault outside the program leads to, such as a KeyError.
bool is_mistake(const JobFinding& error);

}  // namespace stepmortem
