// Reads and writes jobs' SystemComment in slurmdbd, through sacct and sacctmgr.
#pragma once

#include <set>

#include "common/config/config.h"

namespace stepmortem {

// A job's latest record.
struct JobRecord {
  std::uint32_t job = 0;
  std::string name;  // "42", "42_7" or "42+1".
  std::int64_t uid = 0;
  std::optional<Duration> ended;  // For good.
  std::string comment;            // Its first line; "\n" if that is empty and there are more.
};

// Jobs that slurmdbd does not know yet are left out.
Result<std::vector<JobRecord>> read_job_records(const Config& config,
                                                const std::set<std::uint32_t>& jobs);

// `comment` must have come from to_comment().
Result<void> write_comment(const Config& config, const JobRecord& record,
                           const std::string& comment);

// One line that is safe in SQL, in sacct's columns and on a web page, and that is signed as ours.
std::string to_comment(std::string_view text);
bool is_our_comment(const std::string& comment);

}  // namespace stepmortem
