// Finds and reads the output files of a job that no recorder has read them for.
#pragma once

#include <optional>

#include "cli/slurm/job_inquiry.h"
#include "cli/summary/without_record.h"
#include "common/logs/job_output.h"

namespace stepmortem {

// It reads in a child, with the rights of the job's user if the caller is root, and otherwise with
// the caller's. All jobs that one reader reads share one deadline.
class OutputReader {
 public:
  OutputReader(const Config& config, SlurmSources sources) : config_(config), sources_(sources) {}

  ReadOutput read(const SlurmJob& job);

 private:
  const SlurmJobs& list_jobs_of_the_time(const SlurmJob& job);

  const Config& config_;
  SlurmSources sources_;
  std::optional<OutputRules> rules_;
  std::optional<Deadline> deadline_;
  std::optional<SlurmJobs> jobs_of_the_time_;
};

}  // namespace stepmortem
