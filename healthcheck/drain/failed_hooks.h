// Only slurmd's log tells that a Prolog or Epilog has failed on a node that was drained already.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// "Prolog" or "Epilog", if one has failed since that wall time, and otherwise empty. `log_file` is
// SlurmdLogFile; without one, the journal is read. It fails only if the log hangs.
Result<std::string> search_slurmd_log(const Config& config, std::string_view log_file,
                                      Duration since, Deadline deadline);

}  // namespace stepmortem
