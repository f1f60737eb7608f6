// Runs squeue or sacct in the background, and reads its columns.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/child.h"
#include "common/config/config.h"

namespace stepmortem {

class SlurmTable {
 public:
  enum Program { kSqueue, kSacct };
  // Returns the row's cell in the column of that name, or "" where Slurm has no value.
  using Row = std::function<std::string_view(std::string_view column)>;

  // Starts the program. `choice` are the options that choose the jobs.
  SlurmTable(const Config& config, Program program, std::vector<std::string> columns,
             std::vector<std::string> choice);

  // Waits until `patience` after the start, and then calls `take` for each row. The error's code is
  // ETIMEDOUT if the program was silent.
  Result<void> read(Duration patience, const std::function<void(const Row&)>& take);

 private:
  const std::vector<std::string> columns_;
  // A job's name or command may hold any separator that its user can foresee, and so forge a row
  // with another uid. This one is random.
  const std::string separator_;
  const Duration started_ = uptime();
  Child child_;
};

}  // namespace stepmortem
