// Answers for the jobs of one `show` that have no record, from Slurm and their output files.
#pragma once

#include <string>

#include "cli/slurm/job_inquiry.h"
#include "cli/sources/job_source.h"
#include "cli/sources/output_files.h"

namespace stepmortem {

class UnrecordedJobs {
 public:
  // `slurm` is Slurm's answer for `ids`. The query server reads no user's files.
  UnrecordedJobs(const Config& config, std::string ids, SlurmJobs& slurm, bool is_query_server);

  // `job` must be one of those in Slurm's answer.
  Summary summarize(const SlurmJob& job, const std::string& step, const MissingRecord& missing);
  // This runs no program and opens no file, so it can be done for every task of a large array.
  Summary summarize_briefly(const SlurmJob& job, const MissingRecord& missing) const;

 private:
  ReadOutput read_output_of(const SlurmJob& job);
  UnrecordedView view_of(const SlurmJob& job, const std::string& step,
                         const MissingRecord& missing) const;

  const Config& config_;
  const std::string ids_;
  SlurmJobs& slurm_;
  const bool is_query_server_;
  bool has_asked_for_patterns_ = false;
  OutputReader reader_;
};

}  // namespace stepmortem
