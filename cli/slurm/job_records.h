// Reads and writes jobs' SystemComment in slurmdbd, through sacct and sacctmgr.
#pragma once

#include <set>

#include "common/config/config.h"

namespace stepmortem {

// The latest record that slurmdbd has of a job.
struct JobRecord {
  std::uint32_t job = 0;
  std::string name;  // "42", "42_7" or "42+1".
  std::int64_t uid = 0;
  std::optional<Duration> ended;  // This is set only once the job's state is final.
  std::string comment;            // Only the first line, or "\n" if that is empty and more follow.
};

// Jobs that slurmdbd does not know yet are left out.
Result<std::vector<JobRecord>> read_job_records(const Config& config,
                                                const std::set<std::uint32_t>& jobs);

// `comment` must have come from to_comment().
Result<void> write_comment(const Config& config, const JobRecord& record,
                           const std::string& comment);

// Makes one line that is safe in SQL, in sacct's columns and on a web page, and signs it as ours.
std::string to_comment(std::string_view text);
bool is_our_comment(const std::string& comment);

}  // namespace stepmortem
