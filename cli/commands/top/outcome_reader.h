// Gathers how jobs ended, for the search for suspects. The archive lacks the jobs that ended well
// on one node, and failures alone prove nothing, so Slurm is asked for those.
#pragma once

#include "cli/commands/top/suspects.h"
#include "cli/sources/job_filter.h"
#include "common/config/config.h"

namespace stepmortem {

class OutcomeReader {
 public:
  // Asks slurmdbd for the filter's span, or without that the controller for what it remembers.
  OutcomeReader(const Config& config, const JobFilter& filter);

  // Then the archive's clean jobs need not be read.
  bool has_accounting() const { return why_no_accounting_.empty(); }
  // A verdict says more than Slurm's state.
  void add(const Summary& summary);
  JobOutcomes finish();
  // Empty if every job could be counted.
  std::string describe_gap() const;

 private:
  struct EndedJob {
    std::int64_t uid = 0;
    std::string nodes;
    bool has_failed = false;
  };

  void take_list(std::string_view text, const JobFilter& filter);

  std::map<std::uint32_t, EndedJob> listed_;  // By Slurm, and not yet counted.
  std::set<std::uint32_t> spooled_;
  std::string why_no_accounting_;
  std::size_t left_out_ = 0;
  JobOutcomes outcomes_;
};

}  // namespace stepmortem
