// Gathers how jobs ended, from their records and from Slurm. The archive lacks the jobs that ended
// well on one node, and failures alone prove nothing. Without an archive, the records lack every
// job of another node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "cli/commands/top/ended_jobs.h"
#include "cli/commands/top/suspects.h"

namespace stepmortem {

class OutcomeReader {
 public:
  OutcomeReader(const Config& config, const JobFilter& filter);

  // If this is true, the caller need not read the archive's clean jobs.
  bool has_accounting() const { return listed_.why_no_accounting.empty(); }
  // Call this for each recorded job. Its verdict replaces Slurm's state, which says less.
  void add(const Summary& summary);
  // Passes on the failed jobs that only Slurm knows, once all recorded jobs have been added. Their
  // blame is unknown.
  void take_unrecorded(const std::function<void(const Summary&)>& take) const;
  JobOutcomes finish();
  // Returns a note on the jobs that were left out, or "" if every job could be counted.
  std::string describe_gap() const;

 private:
  EndedJobs listed_;  // The jobs that add() has counted are removed.
  bool has_archive_;
  std::set<std::uint32_t> spooled_;
  std::size_t left_out_ = 0;
  JobOutcomes outcomes_;
};

}  // namespace stepmortem
