// Gathers how jobs ended, for the search for suspects. The archive lacks the jobs that ended well
// on one node, and failures alone prove nothing, so Slurm is asked for those.
#pragma once

#include "cli/commands/top/suspects.h"
#include "cli/sources/job_filter.h"
#include "common/config/config.h"

namespace stepmortem {

class OutcomeReader {
 public:
  // Asks slurmdbd for the jobs in the filter's span of time. If that fails, it asks the controller
  // for the jobs that it still remembers.
  OutcomeReader(const Config& config, const JobFilter& filter);

  // If this is true, the caller need not read the archive's clean jobs.
  bool has_accounting() const { return why_no_accounting_.empty(); }
  // Call this for each recorded job. Its verdict replaces Slurm's state, which says less.
  void add(const Summary& summary);
  JobOutcomes finish();
  // Returns a note on the jobs that were left out, or "" if every job could be counted.
  std::string describe_gap() const;

 private:
  struct EndedJob {
    std::int64_t uid = 0;
    std::string nodes;
    bool has_failed = false;
  };

  void take_list(std::string_view text, const JobFilter& filter);

  std::map<std::uint32_t, EndedJob> listed_;  // Jobs that Slurm listed, and add() has not counted.
  std::set<std::uint32_t> spooled_;
  std::string why_no_accounting_;
  std::size_t left_out_ = 0;
  JobOutcomes outcomes_;
};

}  // namespace stepmortem
