// Searches slurmd's log, which is the only record of a Prolog or Epilog that failed on a node that
// was already drained.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Returns "Prolog" or "Epilog" if one has failed since that wall time, and otherwise an empty
// string. `log_file` is SlurmdLogFile; without one, the journal is read. It fails only if the log
// hangs.
Result<std::string> search_slurmd_log(const Config& config, std::string_view log_file,
                                      Duration since, Deadline deadline);

}  // namespace stepmortem
