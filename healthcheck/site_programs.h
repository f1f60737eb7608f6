#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/child.h"
#include "common/config/config.h"

namespace stepmortem {

// A program that the configuration names. It starts at once and runs beside our own work.
class SiteProgram {
 public:
  // `setting` is the key, for messages. An empty path starts nothing, and succeeds.
  SiteProgram(std::string_view setting, const std::string& path, const Config& config,
              const std::vector<std::string>& more_environment);

  // Succeeds if it exits with status 0 in time. Otherwise it is killed, with all that it started.
  Result<void> finish(Deadline deadline);

 private:
  std::string name_;
  std::optional<Result<Child>> child_;
};

}  // namespace stepmortem
