// Asks the controller and slurmdbd, both at once, for all that `show` wants to know about jobs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/record/slurm_job.h"
#include "cli/slurm/slurm_table.h"

namespace stepmortem {

// Which of the two are worth asking. One that has failed to answer is not asked again.
struct SlurmSources {
  bool controller = true;
  bool accounting = true;
};

struct SlurmJobs {
  std::map<std::uint32_t, SlurmJob> by_id;
  SlurmSources answered;
  bool accounting_was_silent = false;  // A cluster without slurmdbd says so at once.
};

class JobInquiry {
 public:
  // Both constructors start the commands, so that the caller can do other work meanwhile. The id of
  // an array or of a heterogeneous job gives all its parts.
  JobInquiry(const Config& config, const std::string& ids, SlurmSources sources = {});
  JobInquiry(const Config& config, std::vector<std::string> squeue_choice,
             std::vector<std::string> sacct_choice, SlurmSources sources);

  // slurmdbd gets more time if the caller has nothing else, and the controller knows no such job.
  SlurmJobs finish(bool has_nothing_else = false);

 private:
  std::optional<SlurmTable> queue_, accounts_;
};

// Asks slurmdbd for the output files of jobs that the controller has forgotten. It knows them only
// since Slurm 24.05, and an older sacct refuses the whole question, so that is asked by itself.
void add_output_patterns(const Config& config, const std::string& ids, SlurmJobs& jobs);

}  // namespace stepmortem
